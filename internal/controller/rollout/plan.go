package rollout

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
	"github.com/agentdrain/agentdrain/internal/run"
)

// Plan is what to do now. Any part of it may fail, or be skipped, without making the rest unsafe.
type Plan struct {
	// Create is the number of pods to make from Revision.
	Create   int
	Revision string
	Drain    []Drain
	// Delete names pods that can own no run.
	Delete []string
	// Shield holds the shields that have changed, by the name of the pod.
	Shield map[string]podspec.Shield
	// Unproven says that the plan counts on the target's template. The caller must try that
	// by dry run first, and decide again if it is refused.
	Unproven bool
	Status   v1alpha1.AgentWorkloadStatus
	// Wake is when to decide again if nothing else happens, or zero for never.
	Wake time.Time
}

// Drain takes a pod out of the serving set.
type Drain struct {
	Pod    string
	Reason run.Reason
	// NoWait says that the drain is within maxUnavailable, so that its runs wait for no successor.
	NoWait bool
}

type planner struct {
	*Snapshot
	limits
	stable string
	// seen is the fleet as it is; next is what the plan leaves of it.
	seen, next fleet
	// hold is why the rollout must not go on at all, and wave why its next drains must wait.
	hold, wave *verdict
	// capped says that maxDraining kept a pod from draining.
	capped bool
	plan   Plan
}

// Decide plans one step towards the spec.
func Decide(s *Snapshot) Plan {
	p := &planner{Snapshot: s, limits: limitsOf(&s.Workload.Spec), stable: s.stable(), seen: newFleet(s)}
	p.next = p.seen
	p.hold, p.wave = p.findHold(), p.findWave()

	p.clearAway()
	p.scaleUp()
	p.scaleDown()
	if p.hold == nil {
		p.replaceOld()
	}
	p.shield()
	p.plan.Status = p.status()
	return p.plan
}

// clearAway deletes the pods that are done, and marks those whose drain someone else began.
func (p *planner) clearAway() {
	for _, m := range p.seen.leaving {
		switch {
		case m.Terminating:
		case m.view.Phase == run.Closed || m.signal():
			p.plan.Delete = append(p.plan.Delete, m.Name)
		case m.Serving && m.view.Phase == run.Draining:
			p.plan.Drain = append(p.plan.Drain, Drain{Pod: m.Name, Reason: run.ReasonTerminated})
		}
	}
}

func (p *planner) scaleUp() {
	room := p.maxServing() - p.seen.serving()
	revision, missing := p.stable, 0
	switch {
	case p.hold == nil:
		revision, missing = p.Target, p.replicas-len(p.seen.updated)
	case p.hold.reason == v1alpha1.ReasonRunsRejected && p.stable != p.Target:
		// Pods that reject runs are no substitute for those that were lost.
		missing = p.replicas - len(p.seen.old)
	default:
		missing = p.replicas - p.seen.serving()
	}
	if n := min(missing, room); n > 0 {
		p.plan.Create, p.plan.Revision = n, revision
		p.plan.Unproven = revision != p.stable
	}
}

// scaleDown keeps each revision within replicas, and all of them within the surge. No gate holds
// it, and since unready pods go first, it takes a ready one only when replicas others are left.
func (p *planner) scaleDown() {
	byRevision := map[string][]member{}
	for _, m := range slices.Concat(p.seen.updated, p.seen.old) {
		byRevision[m.Revision] = append(byRevision[m.Revision], m)
	}
	for _, revision := range slices.Sorted(maps.Keys(byRevision)) {
		p.trim(byRevision[revision], p.replicas)
	}

	all := slices.Concat(p.next.old, p.next.updated)
	if p.hold != nil {
		all = slices.Concat(p.next.updated, p.next.old)
	}
	slices.SortStableFunc(all, unreadyFirst)
	p.trim(all, p.maxServing())
}

func (p *planner) trim(members []member, keep int) {
	for _, m := range members[:max(0, len(members)-keep)] {
		if m.drainable() {
			p.drain(m, Drain{Reason: run.ReasonScaleDown})
		}
	}
}

// replaceOld starts the next wave.
func (p *planner) replaceOld() {
	// A Deployment's rule: an unready old pod may recover, so it too goes only when it can be spared.
	spare := len(p.next.old) + count(p.next.updated, isReady) - p.minAvailable()
	available := p.next.available()
	busy := count(p.seen.leaving, func(m member) bool { return m.Drain == run.ReasonRollout && m.busy() })
	room := p.roomInWave()
	for _, m := range p.next.old {
		if spare <= 0 || (m.Ready && available <= p.minAvailable()) {
			return
		}
		// During a wave, even an idle old pod stays: it is where rejected runs go back to.
		if !m.drainable() || (room <= 0 && (m.Ready || m.busy())) {
			continue
		}
		if m.busy() {
			if p.draining > 0 && busy >= p.draining {
				p.capped = true
				continue
			}
			busy++
		}
		spare, room = spare-1, room-1
		if m.Ready {
			available--
		}
		p.drain(m, Drain{Reason: run.ReasonRollout, NoWait: p.unavailable > 0 && available < p.replicas})
		p.plan.Unproven = true
	}
}

// roomInWave is how many more pods may drain before the runs that are moving have been accepted.
func (p *planner) roomInWave() int {
	switch {
	case p.wave == nil:
		return math.MaxInt
	case p.View.Gathering == 0:
		return 0
	default:
		return p.surge + p.unavailable - p.View.Gathering
	}
}

func (p *planner) drain(m member, drain Drain) {
	drain.Pod = m.Name
	p.plan.Drain = append(p.plan.Drain, drain)
	p.next.retire(m)
}

// shield keeps autoscalers from a busy pod for one grace period, and again only after it was idle.
func (p *planner) shield() {
	for _, m := range slices.Concat(p.seen.updated, p.seen.old, p.seen.leaving) {
		if m.Shield.For == 0 || m.Terminating || slices.Contains(p.plan.Delete, m.Name) {
			continue
		}
		want := m.Shield
		if !m.busy() {
			want.BusySince = time.Time{}
		} else if m.counted() && want.BusySince.IsZero() {
			want.BusySince = p.Now.Truncate(time.Second)
		}
		want.Up = !want.BusySince.IsZero() && !p.reached(want.BusySince.Add(want.For))
		if want.Up != m.Shield.Up || !want.BusySince.Equal(m.Shield.BusySince) {
			if p.plan.Shield == nil {
				p.plan.Shield = map[string]podspec.Shield{}
			}
			p.plan.Shield[m.Name] = want
		}
	}
}

// reached reports whether a deadline has come, and asks to be woken for one that has not.
func (p *planner) reached(deadline time.Time) bool {
	if !p.Now.Before(deadline) {
		return true
	}
	if p.plan.Wake.IsZero() || deadline.Before(p.plan.Wake) {
		p.plan.Wake = deadline
	}
	return false
}
