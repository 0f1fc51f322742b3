// Package rollout decides what to do with a workload's pods, and what its status says.
//
// It is pure: a Snapshot, time included, goes in and a Plan comes out. The ledger is the authority
// on runs, so the planner only chooses victims, and deletes those that the ledger has closed.
// Nothing is remembered but what is on the pods and in the status, so a restart changes nothing.
package rollout

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/budget"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
	"github.com/agentdrain/agentdrain/internal/run"
)

// Snapshot is all that a decision rests on.
type Snapshot struct {
	Now time.Time
	// Workload has its defaults, and the status that was last written.
	Workload *v1alpha1.AgentWorkload
	// Target is the revision that the spec asks for.
	Target string
	// Stored lists the other revisions that pods can be made from.
	Stored []string
	Pods   []Pod
	// View is the ledger's answer to a declaration of these Pods, or nil if it gave none.
	View *run.View
	// WrongDatabase is why the ledger refuses its database, if that is why there is no View.
	WrongDatabase string
	// Refusal is set when the API server would not create a pod.
	Refusal *Refusal
}

// Pod is what Kubernetes says of a pod.
type Pod struct {
	run.PodDeclaration
	// Serving says that the pod belongs to the workload and has not been marked as draining.
	Serving bool
	Created time.Time
	// Deadline is the deletionTimestamp of a Terminating pod.
	Deadline time.Time
	// Problem is Kubernetes's word for why the pod is not ready, if it has one.
	Problem string
	Shield  podspec.Shield
	// Grace is the grace period that admission left to the pod, if that is known.
	Grace *time.Duration
}

// Refusal is the API server's reason for not creating a pod.
type Refusal struct {
	Kind    RefusalKind
	Message string
}

// RefusalKind says what it would take for the pod to be created.
type RefusalKind int

// The values of RefusalKind.
const (
	// Invalid needs another template.
	Invalid RefusalKind = iota
	// Denied may pass by itself, as when a ServiceAccount is yet to be created.
	Denied
	// NoRoom is a full quota. A drain makes room, so this one does not hold the rollout.
	NoRoom
)

// Declarations lists what the ledger is told of pods.
func Declarations(pods []Pod) []run.PodDeclaration {
	declared := make([]run.PodDeclaration, len(pods))
	for i := range pods {
		declared[i] = pods[i].PodDeclaration
	}
	return declared
}

// Policy is what the ledger is told of the workload. It does not depend on the View.
func (s *Snapshot) Policy() run.Policy {
	spec := &s.Workload.Spec
	stall := s.lastStall()
	return run.Policy{
		Target:       s.Target,
		Resumes:      s.resumes(),
		Stable:       s.stable(),
		Stalled:      stall != nil && stall.Reason == v1alpha1.ReasonRunsRejected,
		ScaledToZero: *spec.Replicas == 0,
		Lease:        spec.Runs.Lease.Value(),
		MaxCrashes:   int(spec.Runs.MaxCrashes),
		Resume:       run.Resume(spec.Runs.Resume),
		Retention:    spec.Runs.Retention.Value(),
		MaxPerPod:    int(spec.Runs.MaxPerPod),
		StepTimeout:  spec.Runs.StepTimeout.Value(),
		DrainTimeout: s.drainTimeout(),
	}
}

// resumes is empty for a target that uses no SDK, so that old runs finish where they are.
func (s *Snapshot) resumes() []string {
	spec := &s.Workload.Spec
	if spec.Drain.Mode == v1alpha1.Signal || spec.Drain.InFlight != nil {
		return nil
	}
	return podspec.Resumes(spec)
}

// drainTimeout keeps Handoff's default from the pods of an earlier mode Finish, whose runs it would kill.
func (s *Snapshot) drainTimeout() time.Duration {
	spec := &s.Workload.Spec
	if slices.ContainsFunc(s.Pods, func(pod Pod) bool { return pod.Settings.Mode == run.ModeFinish && !pod.Terminating }) {
		return spec.Drain.Timeout.Value()
	}
	return budget.DrainTimeout(spec)
}

// stable is the last good revision. Without a record of one, the oldest pod is the best evidence.
func (s *Snapshot) stable() string {
	if recorded := s.Workload.Status.StableRevision; recorded == s.Target || slices.Contains(s.Stored, recorded) {
		return recorded
	}
	stable, oldest := s.Target, time.Time{}
	for i := range s.Pods {
		pod := &s.Pods[i]
		if pod.Serving && slices.Contains(s.Stored, pod.Revision) && (oldest.IsZero() || pod.Created.Before(oldest)) {
			stable, oldest = pod.Revision, pod.Created
		}
	}
	return stable
}

// lastStall is the Stalled condition that was last written, if it was True of this target.
func (s *Snapshot) lastStall() *metav1.Condition {
	status := &s.Workload.Status
	if status.TargetRevision != s.Target || !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled) {
		return nil
	}
	return meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled)
}
