package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/budget"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
	"github.com/agentdrain/agentdrain/internal/run"
)

// status describes the fleet as it was seen. Every condition is written here.
func (p *planner) status() v1alpha1.AgentWorkloadStatus {
	last, b := &p.Workload.Status, budget.Of(&p.Workload.Spec)
	draining := p.drainingPods()
	status := v1alpha1.AgentWorkloadStatus{
		ObservedGeneration: p.Workload.Generation,
		Conditions:         slices.Clone(last.Conditions),
		Replicas:           pods(p.seen.serving()),
		UpdatedReplicas:    pods(len(p.seen.updated)),
		AvailableReplicas:  pods(p.seen.available()),
		DrainingReplicas:   pods(len(draining)),
		Selector:           fmt.Sprintf("%s=true,%s=%s", v1alpha1.ServingLabel, v1alpha1.WorkloadLabel, p.Workload.Name),
		TargetRevision:     p.Target,
		Budget:             b.Status(),
		Observed:           last.Observed,
		Draining:           draining[:min(len(draining), v1alpha1.MaxListed)],
		Drains:             last.Drains,
	}
	if p.View != nil {
		status.Runs = runCounts(p.View.Runs)
		status.Observed = observed(p.View.Observed)
		status.Drains = drainRecords(p.View.Records)
	}
	set := func(kind string, value metav1.ConditionStatus, v *verdict) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: value, Reason: v.reason, Message: v.message,
			ObservedGeneration: p.Workload.Generation, LastTransitionTime: metav1.NewTime(p.Now.Truncate(time.Second)),
		})
	}
	judge := func(kind string, v *verdict, good string, unknown ...string) {
		value := truth(v.reason == good)
		if slices.Contains(unknown, v.reason) {
			value = metav1.ConditionUnknown
		}
		set(kind, value, v)
	}

	wait, since := p.timeWait(p.findWait(), &status)
	status.LastProgressTime, status.StableRevision = since, p.nextStable(wait == nil)
	progress := cmp.Or(wait, because(v1alpha1.ReasonUpToDate, "%d of %d pods are updated and available.", p.replicas, p.replicas))
	set(v1alpha1.ConditionReady, truth(wait == nil), progress)
	set(v1alpha1.ConditionReconciling, truth(wait != nil && !progress.stalls()), progress)
	set(v1alpha1.ConditionStalled, truth(progress.stalls()), progress)
	judge(v1alpha1.ConditionAvailable, p.availability(), v1alpha1.ReasonEnoughReplicas)
	judge(v1alpha1.ConditionDrained, p.drained(draining), v1alpha1.ReasonNoOldPods)
	judge(v1alpha1.ConditionBudgetFits, p.budgetFit(b), v1alpha1.ReasonFits)
	judge(v1alpha1.ConditionRunsHealthy, p.runHealth(), v1alpha1.ReasonNoRunStuck, v1alpha1.ReasonLedgerUnreachable)
	judge(v1alpha1.ConditionProfileAccurate, profileAccuracy(&p.Workload.Spec, status.Observed),
		v1alpha1.ReasonWithinProfile, v1alpha1.ReasonNothingObserved)
	return status
}

func (p *planner) availability() *verdict {
	reason, needed := v1alpha1.ReasonEnoughReplicas, max(p.minAvailable(), min(p.replicas, 1))
	if p.seen.available() < needed {
		reason = v1alpha1.ReasonTooFewReplicas
	}
	return because(reason, "%s available, and %d needed.", plural(p.seen.available(), "pod"), needed)
}

// drainingPods lists the pods that are leaving, the longest at it first. A pod on a lost node
// stays Terminating for good, so it is left out.
func (p *planner) drainingPods() []v1alpha1.DrainingPod {
	var draining []v1alpha1.DrainingPod
	for _, m := range slices.SortedFunc(slices.Values(p.seen.leaving), func(a, b member) int {
		return cmp.Or(a.view.DrainingSince.Compare(b.view.DrainingSince), byName(a, b))
	}) {
		if m.Terminating && (m.view.Reason == run.ReasonLeaseExpired || p.reached(m.Deadline.Add(abandonAfter))) {
			continue
		}
		pod := v1alpha1.DrainingPod{
			Name: m.Name, Revision: m.Revision, Reason: string(cmp.Or(m.view.Reason, m.Drain)), Moving: int64(m.view.Moving.Count),
		}
		if m.counted() {
			pod.Runs = new(int64(m.view.Load))
		}
		if since := m.view.DrainingSince; !since.IsZero() {
			pod.Since = new(stored(since))
			pod.Overdue = m.view.Load > 0 && p.reached(since.Add(m.Settings.Propagation+m.Settings.FinishWindow+m.Settings.SafePoint))
		}
		draining = append(draining, pod)
	}
	return draining
}

func (p *planner) drained(draining []v1alpha1.DrainingPod) *verdict {
	for _, pod := range draining {
		if pod.Overdue {
			return because(v1alpha1.ReasonDrainOverdue,
				"Pod %s is past its budget with %s in flight. Wait, or stop them where they are: %s",
				pod.Name, plural(int(*pod.Runs), "run"), p.forceCommand(pod.Name))
		}
	}
	switch {
	case len(draining) > 0:
		return because(v1alpha1.ReasonPodsDraining, "%s draining, %s for the longest. See status.draining.",
			plural(len(draining), "pod"), draining[0].Name)
	case len(p.seen.old) > 0:
		return because(v1alpha1.ReasonOldPodsRemain, "%s yet to drain. The Ready condition says what that waits for.",
			plural(len(p.seen.old), "old pod"))
	default:
		return because(v1alpha1.ReasonNoOldPods, "No old or draining pod is left.")
	}
}

func (p *planner) budgetFit(b budget.Budget) *verdict {
	shortened := ""
	for _, m := range p.seen.updated {
		if m.Grace != nil && *m.Grace < b.Grace {
			b = budget.Shortened(&p.Workload.Spec, *m.Grace)
			shortened = " The cluster's admission shortened the pods' terminationGracePeriodSeconds."
		}
	}
	switch {
	case b.Shortfall != "":
		return because(v1alpha1.ReasonGraceTooShort, "An eviction could cut runs short: %s%s", b.Shortfall, shortened)
	case podspec.PreStopClash(&p.Workload.Spec):
		return because(v1alpha1.ReasonPreStopClash,
			"The agent's container has its own preStop hook, so an eviction sends SIGTERM without waiting for drain.inFlight to read zero. Remove that hook, or use mode Signal.")
	default:
		return because(v1alpha1.ReasonFits, "%s, in a grace period of %s.%s", b.Arithmetic(), v1alpha1.NewDuration(b.Grace), shortened)
	}
}

func runCounts(runs map[run.State]int) *v1alpha1.RunCounts {
	return &v1alpha1.RunCounts{
		Pending: int64(runs[run.Pending]), Running: int64(runs[run.Running]), Parked: int64(runs[run.Parked]), Held: int64(runs[run.Held]),
		Succeeded: int64(runs[run.Succeeded]), Failed: int64(runs[run.Failed]), Cancelled: int64(runs[run.Cancelled]),
	}
}

func drainRecords(records []run.DrainRecord) []v1alpha1.DrainRecord {
	var listed []v1alpha1.DrainRecord
	for _, r := range records[max(0, len(records)-v1alpha1.MaxListed):] {
		listed = append(listed, v1alpha1.DrainRecord{
			Pod: r.Pod, Revision: r.Revision, Reason: string(r.Reason),
			Began: stored(r.Began), Emptied: stored(r.Emptied), Closed: stored(r.Closed),
			Admitted: int64(r.Admitted), Finished: int64(r.Finished), Failed: int64(r.Failed), HandedOff: int64(r.HandedOff),
			Parked: int64(r.Parked), Cancelled: int64(r.Cancelled), Orphaned: int64(r.Orphaned),
			Refused: int64(r.Refused), UnknownEffects: int64(r.UnknownEffects),
		})
	}
	return listed
}

// stored is a time as the API server would return it, so that an unchanged status compares equal.
func stored(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }

func truth(is bool) metav1.ConditionStatus {
	if is {
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}

func pods(n int) int32 { return int32(n) } //nolint:gosec // No cluster holds 2^31 pods.
