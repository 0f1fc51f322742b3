package state

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// serving reports whether the pod takes assignments.
func (p *Pod) serving() bool {
	return p.Phase == run.Accepting && p.ready() && p.connected && !p.silent && len(p.handlers) > 0
}

// canRun reports whether the pod's code can take a run of this class.
func (p *Pod) canRun(c class) bool {
	return (c.version == "" || p.Settings.Resumes(c.version)) &&
		!c.wasRejectedBy(p.Revision) && slices.Contains(p.handlers, c.handler)
}

func (w *Workload) room(p *Pod) int {
	if w.Policy.MaxPerPod == 0 {
		return math.MaxInt
	}
	return max(0, w.Policy.MaxPerPod-p.runs.Len())
}

// successor picks the pod for a run. It prefers the revision that will remain, so that the run moves only once,
// and among those pods the least loaded.
func (w *Workload) successor(c class) *Pod {
	preferred := w.Policy.Target
	if w.Policy.Stalled {
		preferred = w.Policy.Stable
	}
	var best *Pod
	for _, p := range w.pods {
		if best != nil && !outranks(p, best, preferred) {
			continue
		}
		if p.serving() && w.room(p) > 0 && (c.groupSize == 0 || p.hasRoomForSuspect(c.groupSize)) && p.canRun(c) {
			best = p
		}
	}
	return best
}

func outranks(a, b *Pod, preferred string) bool {
	if (a.Revision == preferred) != (b.Revision == preferred) {
		return a.Revision == preferred
	}
	return a.runs.Len() < b.runs.Len()
}

// dispatch assigns Pending runs in order, until no pod can take the first run of any queue.
func (w *Workload) dispatch(now time.Time) {
	if len(w.queues) == 0 {
		return
	}
	// A run past its deadline is never resumed, even between two ticks.
	w.expire(now)
	spare := w.spareSlots(now)
	open := maps.Clone(w.queues)
	for r := firstOf(open); r != nil; r = firstOf(open) {
		p := w.successor(r.class)
		if p == nil || spare <= 0 && !r.underWay() {
			delete(open, r.class)
			continue
		}
		spare--
		w.change(r, func() { w.assign(r, p, now) })
	}
}

func firstOf(queues map[class]*runSet) (first *Run) {
	for _, queue := range queues {
		if r, ok := queue.Min(); ok && (first == nil || byTurn(r, first)) {
			first = r
		}
	}
	return first
}

// spareSlots is the room that the backlog may take: the rest is kept for runs that must move.
func (w *Workload) spareSlots(now time.Time) int {
	if w.Policy.MaxPerPod == 0 {
		return math.MaxInt
	}
	spare := 0
	for _, p := range w.pods {
		if p.serving() {
			spare += w.room(p)
		}
		spare -= w.moving(p, now).Count
	}
	return spare
}

// assign gives a run to a pod, and raises its epoch so that earlier owners are fenced. It is called within a
// change.
func (w *Workload) assign(r *Run, p *Pod, now time.Time) {
	w.recordClaim(r, now)
	r.enter(run.Running, "", now)
	r.Epoch++
	r.Owner, r.Pod, r.progress = p.UID, p.Name, now
	r.pausedUntil, r.settledAt, r.askedToLeave, r.Questions.Unseen = time.Time{}, time.Time{}, time.Time{}, nil
	w.beginEpoch(r)
	if r.Revision == "" {
		r.Revision = p.Revision
	}
	r.OnTrial = r.Revision != p.Revision
	p.Tally.Admitted++
	p.Emptied = time.Time{}
	w.podChanged(p)
	w.notify(Notice{Pod: p, Assigned: r.Assignment()})
}

// release takes a Running run from its owner. It is called within a change, which
// must go on to give the run its next state, and to count it in the pod's Tally.
func (w *Workload) release(r *Run, why run.Revocation) *Pod {
	p := w.podByUID[r.Owner]
	r.Owner, r.OnTrial = "", false
	w.changes.Metrics.UnknownEffects += r.loseEffects(p)
	w.podChanged(p)
	w.notify(Notice{Pod: p, Released: &Release{Run: r.ID, Epoch: r.Epoch, Why: why}})
	w.needsDispatch = true
	if p.Phase == run.Draining {
		w.news = Urgent
	}
	return p
}
