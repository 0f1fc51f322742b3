package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	// statusInterval spaces the status writes that bring only new counts and messages.
	statusInterval = time.Second
	// maxNote is the API server's limit on the text of an Event.
	maxNote = 1024
)

// publish writes the status and its Events, and says how soon another pass is needed, or zero.
func (p *pass) publish(ctx context.Context, status v1alpha1.AgentWorkloadStatus) (time.Duration, error) {
	last := p.Workload.Status
	if equality.Semantic.DeepEqual(&last, &status) {
		return 0, nil
	}
	urgent := isUrgent(&last, &status)
	if early := statusInterval - time.Since(p.memo.statusWritten); early > 0 && !urgent {
		return early, nil
	}
	p.announceDrains(ctx, last.Drains)
	p.Workload.Status = status
	err := p.client.Status().Update(ctx, p.Workload)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return minRetry, nil
	}
	if err != nil {
		return 0, fmt.Errorf("writing the status: %w", err)
	}
	p.memo.statusWritten = time.Now()
	conditionMetric.record(p.Workload)
	p.announceConditions(last.Conditions, status.Conditions)
	if urgent {
		// The ledger is told of a stall, or of a new stable revision, from the status.
		return time.Millisecond, nil
	}
	return 0, nil
}

// isUrgent reports a change that the next pass, or someone's `kubectl wait`, depends on.
func isUrgent(last, next *v1alpha1.AgentWorkloadStatus) bool {
	return last.ObservedGeneration != next.ObservedGeneration || last.StableRevision != next.StableRevision ||
		!slices.EqualFunc(last.Conditions, next.Conditions, func(a, b metav1.Condition) bool {
			return a.Status == b.Status && (a.Type != v1alpha1.ConditionStalled || a.Status != metav1.ConditionTrue || a.Reason == b.Reason)
		})
}

func (p *pass) announce(pod *corev1.Pod, reason, format string, args ...any) {
	p.recorder.record(newEvent(p.Workload, pod.Name, reason, reason, fmt.Sprintf(format, args...)))
}

// announceConditions makes an Event of each new trouble, and of becoming Ready.
func (p *pass) announceConditions(last, next []metav1.Condition) {
	for _, condition := range next {
		before := meta.FindStatusCondition(last, condition.Type)
		if before != nil && before.Status == condition.Status && before.Reason == condition.Reason {
			continue
		}
		note := strings.ToValidUTF8(condition.Message[:min(len(condition.Message), maxNote)], "")
		event := newEvent(p.Workload, "", condition.Reason, condition.Type, note)
		if isTrouble(condition) {
			event.Type = corev1.EventTypeWarning
			p.recorder.record(event)
		} else if condition.Type == v1alpha1.ConditionReady && condition.Status == metav1.ConditionTrue {
			p.recorder.record(event)
		}
	}
}

func isTrouble(condition metav1.Condition) bool {
	switch condition.Type {
	case v1alpha1.ConditionStalled:
		return condition.Status == metav1.ConditionTrue
	case v1alpha1.ConditionBudgetFits, v1alpha1.ConditionRunsHealthy, v1alpha1.ConditionProfileAccurate:
		return condition.Status == metav1.ConditionFalse
	case v1alpha1.ConditionReconciling:
		return condition.Reason == v1alpha1.ReasonPodsRefused
	default:
		return condition.Reason == v1alpha1.ReasonDrainOverdue
	}
}

// announceDrains makes an Event of each record that comes after those in the last status. The
// Event is named for its pod, so that a crash before the status is written repeats none.
func (p *pass) announceDrains(ctx context.Context, announced []v1alpha1.DrainRecord) {
	if p.View == nil {
		return
	}
	records := p.View.Records
	if len(announced) > 0 {
		latest := announced[len(announced)-1].Pod
		records = records[1+slices.IndexFunc(records, func(r run.DrainRecord) bool { return r.Pod == latest }):]
	}
	for i := range records {
		if !records[i].Closed.Before(p.Workload.CreationTimestamp.Time) {
			p.recorder.write(ctx, drainEvent(p.Workload, &records[i]))
		}
	}
}

func drainEvent(workload *v1alpha1.AgentWorkload, record *run.DrainRecord) *eventsv1.Event {
	event := newEvent(workload, record.Pod, "PodDrained", "Drain", fmt.Sprintf(
		"Pod %s drained in %s (%s): %d admitted = %d finished + %d failed + %d handed off + %d parked + %d cancelled + %d orphaned; %d refused, %d unknown effects",
		record.Pod, v1alpha1.NewDuration(record.Closed.Sub(record.Began)), record.Reason, record.Admitted,
		record.Finished, record.Failed, record.HandedOff, record.Parked, record.Cancelled, record.Orphaned, record.Refused, record.UnknownEffects))
	event.Name = record.Pod + ".drained"
	if record.Orphaned > 0 || record.UnknownEffects > 0 {
		event.Type = corev1.EventTypeWarning
	}
	return event
}
