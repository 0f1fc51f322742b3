package v1alpha1

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// Default fills in what the API server would, for a spec that never went through one.
func (s *AgentWorkloadSpec) Default() {
	orDefault(&s.Replicas, new(int32(1)))
	orDefault(&s.Profile.Checkpoint, "2s")
	orDefault(&s.Profile.Cleanup, "4s")
	orDefault(&s.Drain.Mode, Handoff)
	orDefault(&s.Drain.Propagation, "5s")
	orDefault(&s.Drain.Margin, "4s")
	if s.Drain.InFlight != nil {
		orDefault(&s.Drain.InFlight.Path, "/metrics")
	}
	orDefault(&s.Rollout.MaxSurge, new(intstr.FromString("25%")))
	orDefault(&s.Rollout.MaxUnavailable, new(intstr.FromInt32(0)))
	orDefault(&s.Rollout.MaxRejected, new(intstr.FromString("10%")))
	orDefault(&s.Rollout.ProgressDeadline, "10m")
	orDefault(&s.Runs.Lease, "10s")
	orDefault(&s.Runs.MaxCrashes, 3)
	orDefault(&s.Runs.Retention, "168h")
	orDefault(&s.Runs.CheckpointVersion, "1")
}

func orDefault[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }

// AgentIndex is the place of the agent's container in the template, or -1.
func (s *AgentWorkloadSpec) AgentIndex() int {
	for i := range s.Template.Spec.Containers {
		if s.Container == "" || s.Container == s.Template.Spec.Containers[i].Name {
			return i
		}
	}
	return -1
}

// HasSidecar reports whether the pods get a sidecar.
func (s *AgentWorkloadSpec) HasSidecar() bool {
	return s.Drain.Mode != Signal || s.Drain.InFlight != nil
}
