package controller

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

const (
	reporter     = "agentdrain.dev/controller"
	queuedEvents = 4096
)

// recorder writes Events. client-go's keeps each for up to twelve minutes in case it recurs, which
// ours do not, so its memory would grow with the pace of rollouts.
type recorder struct {
	client client.Client
	queue  chan *eventsv1.Event
}

func newRecorder(c client.Client) *recorder {
	return &recorder{client: c, queue: make(chan *eventsv1.Event, queuedEvents)}
}

// record does not hold up a pass. If the API server is far behind, the Event is dropped.
func (r *recorder) record(event *eventsv1.Event) {
	select {
	case r.queue <- event:
	default:
	}
}

// Start implements manager.Runnable.
func (r *recorder) Start(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case event := <-r.queue:
			r.write(ctx, event)
		}
	}
}

func (r *recorder) write(ctx context.Context, event *eventsv1.Event) {
	limited, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	// Events are not cached, so there is nothing for a later read to wait for.
	err := r.client.Create(limited, event, client.DisableReadYourWritesConsistency)
	namespaceGone := apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
	if client.IgnoreAlreadyExists(err) != nil && !namespaceGone && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "An Event was not recorded", "reason", event.Reason, "workload", event.Regarding.Name)
	}
}

// newEvent is a Normal one, about a workload and the pod of that name, if any.
func newEvent(workload *v1alpha1.AgentWorkload, pod, reason, action, note string) *eventsv1.Event {
	event := &eventsv1.Event{
		ObjectMeta:          metav1.ObjectMeta{Namespace: workload.Namespace, Name: fmt.Sprintf("%s.%x", workload.Name, time.Now().UnixNano())},
		EventTime:           metav1.NowMicro(),
		ReportingController: reporter, ReportingInstance: reporter,
		Type: corev1.EventTypeNormal, Reason: reason, Action: action, Note: note,
		Regarding: corev1.ObjectReference{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.WorkloadKind.Kind,
			Namespace: workload.Namespace, Name: workload.Name, UID: workload.UID,
		},
	}
	if pod != "" {
		event.Related = &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: workload.Namespace, Name: pod}
	}
	return event
}
