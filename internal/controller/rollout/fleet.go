package rollout

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/run"
)

// member joins what Kubernetes and the ledger say of a pod.
type member struct {
	*Pod
	// view is zero when the ledger gave no account of the pod.
	view run.PodView
}

func (m member) known() bool { return m.view.Phase != "" }

// signal pods drain themselves, so that nothing about them waits on the ledger.
func (m member) signal() bool { return m.Settings.Mode == run.ModeSignal }

// counted reports whether the pod's load is known.
func (m member) counted() bool { return m.known() && (!m.signal() || m.Settings.Gauge) }

// busy errs on the safe side: a pod whose work is not counted may have some.
func (m member) busy() bool { return !m.counted() || m.view.Load > 0 }

func (m member) serving() bool {
	return m.Serving && !m.Terminating && !m.Ended && (!m.known() || m.view.Phase == run.Accepting)
}

// drainable reports whether a drain of the pod can begin now.
func (m member) drainable() bool { return m.known() || m.signal() }

// fleet sorts a workload's pods by the part that they play.
type fleet struct {
	// updated and old are the serving pods, of the target revision and of others, cheapest to drain first.
	updated, old []member
	// leaving are all the rest.
	leaving []member
}

func newFleet(s *Snapshot) fleet {
	views := map[string]run.PodView{}
	if s.View != nil {
		for _, view := range s.View.Pods {
			views[view.UID] = view
		}
	}
	members := make([]member, len(s.Pods))
	for i := range s.Pods {
		members[i] = member{Pod: &s.Pods[i], view: views[s.Pods[i].UID]}
	}
	slices.SortFunc(members, cheaperToDrain)
	var f fleet
	for _, m := range members {
		switch {
		case !m.serving():
			f.leaving = append(f.leaving, m)
		case m.Revision == s.Target:
			f.updated = append(f.updated, m)
		default:
			f.old = append(f.old, m)
		}
	}
	return f
}

// cheaperToDrain puts unready pods first, since they add nothing to availability; then the idle; then the young.
func cheaperToDrain(a, b member) int {
	return cmp.Or(
		unreadyFirst(a, b),
		cmp.Compare(a.view.Load, b.view.Load),
		b.Created.Compare(a.Created),
		cmp.Compare(a.Name, b.Name),
	)
}

func unreadyFirst(a, b member) int {
	switch {
	case a.Ready == b.Ready:
		return 0
	case b.Ready:
		return -1
	default:
		return 1
	}
}

func (f *fleet) serving() int { return len(f.updated) + len(f.old) }

func (f *fleet) available() int { return count(f.updated, isReady) + count(f.old, isReady) }

// retire moves a serving pod among those that are leaving.
func (f *fleet) retire(m member) {
	same := func(other member) bool { return other.Pod == m.Pod }
	f.updated = slices.DeleteFunc(slices.Clone(f.updated), same)
	f.old = slices.DeleteFunc(slices.Clone(f.old), same)
	f.leaving = append(f.leaving, m)
}

func isReady(m member) bool { return m.Ready }

func count(members []member, matches func(member) bool) int {
	n := 0
	for _, m := range members {
		if matches(m) {
			n++
		}
	}
	return n
}

// abandonAfter is how long past its deadline a terminating pod is taken to be on a lost node.
const abandonAfter = 30 * time.Second

// limits are a spec's bounds, in pods.
type limits struct {
	replicas, surge, unavailable int
	// draining is zero for no limit.
	draining int
}

func limitsOf(spec *v1alpha1.AgentWorkloadSpec) limits {
	replicas := int(*spec.Replicas)
	l := limits{
		replicas:    replicas,
		surge:       scaled(spec.Rollout.MaxSurge, replicas, true),
		unavailable: scaled(spec.Rollout.MaxUnavailable, replicas, false),
		draining:    scaled(spec.Rollout.MaxDraining, replicas, true),
	}
	// As in a Deployment, rounding must not leave a rollout with no way to move.
	if l.surge == 0 && l.unavailable == 0 {
		l.unavailable = 1
	}
	return l
}

func (l limits) maxServing() int { return l.replicas + l.surge }

func (l limits) minAvailable() int { return max(0, l.replicas-l.unavailable) }

// scaled is zero for a value that is unset. The API server stores none that is malformed.
func scaled(value *intstr.IntOrString, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(value, total, roundUp)
	return n
}
