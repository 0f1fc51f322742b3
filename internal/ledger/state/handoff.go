package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	// settleTime is how long the worker of a run's last effect gets to checkpoint before the run leaves without that.
	settleTime = 100 * time.Millisecond
	// quietTime is how long new effects go on waiting once none is in flight, for the run to leave in.
	quietTime = 500 * time.Millisecond
)

// SafePoint is what an owner says of a point at which its run could move.
type SafePoint struct {
	// Leave says that the process which holds the run is going, though the pod may stay.
	Leave bool
	// MayWait says that the owner understands the verdict Wait.
	MayWait bool
	// Busy says that other steps of the run are in flight, which a move would cut short.
	Busy bool
	// Nested says that the point is inside a larger step, whose beginning a move would repeat.
	Nested bool
	// Bookmark is where the run's thread stands in the agent's own store, if it keeps one.
	Bookmark string
}

// Checkpoint stores a run's state and, if its pod is draining, passes the run on in the same change.
func (w *Workload) Checkpoint(write Write, at SafePoint, now time.Time) (Outcome, error) {
	return w.write(write, "checkpoint", now, func(r *Run) (Verdict, error) {
		w.keepCheckpoint(r, write, now)
		if at.Bookmark != "" && r.Key != "" {
			r.Bookmark, r.Bookmarked = at.Bookmark, true
		}
		return w.handOffIfDue(r, write.Pod, at, now), nil
	})
}

// Yield is Checkpoint for an owner that was told to wait, and has no new state.
func (w *Workload) Yield(write Write, leave bool, now time.Time) (Outcome, error) {
	return w.write(write, "yield", now, func(r *Run) (Verdict, error) {
		verdict := w.handOffIfDue(r, write.Pod, SafePoint{Leave: leave, MayWait: true, Busy: !r.settled(now)}, now)
		return verdict, nil
	})
}

func (w *Workload) handOffIfDue(r *Run, p *Pod, at SafePoint, now time.Time) Verdict {
	leave := at.Leave && p.Settings.Mode == run.ModeHandoff
	if !leave && !w.mustMove(p, r, now) {
		return Continue
	}
	if at.Nested && w.mayFinishLargerStep(r, p, leave, now) {
		return Continue
	}
	next := w.successor(r.currentClass())
	switch {
	case next == nil && !leave && !w.mayWaitPending(p, now):
		return Continue
	case at.Busy:
		return Wait
	case r.effectInFlight():
		// Stopping now would leave the outcome of that effect unknown.
		if r.pauseEffects(p, now) && at.MayWait {
			return Wait
		}
		return Continue
	}
	w.release(r, "").Tally.HandedOff++
	r.Handoffs++
	r.handedOff, r.departure, r.Rewound = now, run.AfterHandoff, r.Stream.Last > r.Stream.Covered
	r.enter(run.Pending, "", now)
	if next != nil && !r.overdue(now) {
		w.assign(r, next, now)
	}
	return Stop
}

// mayFinishLargerStep reports whether a run that must move has time left to reach a better place for it.
func (w *Workload) mayFinishLargerStep(r *Run, p *Pod, leave bool, now time.Time) bool {
	// Where the deadline is only a guess, most of the time is kept for the step that begins here.
	patience := p.Settings.SafePoint / 3
	switch {
	case p.deadlineUnknown():
		return now.Before(p.Began.Add(patience))
	case leave:
		r.askedToLeave = cmp.Or(r.askedToLeave, now)
		return now.Before(r.askedToLeave.Add(patience))
	default:
		return !w.tooLateForAnotherStep(p, now)
	}
}

// pauseEffects makes new effects wait, so that a run whose effects overlap comes to have none in
// flight. It reports whether they wait.
//
// An effect may itself be waiting for another, which it makes inside its own call. So a pause ends
// after the longest step, and the effects that outlasted it do not cause another.
func (r *Run) pauseEffects(p *Pod, now time.Time) bool {
	outlasted := slices.ContainsFunc(r.Intents, func(intent Intent) bool { return intent.InFlight && intent.awaited })
	if r.effectInFlight() && !outlasted {
		r.pausedUntil = now.Add(max(p.Settings.SafePoint, quietTime))
		for i := range r.Intents {
			r.Intents[i].awaited = r.Intents[i].InFlight
		}
	}
	return r.paused(now)
}

func (r *Run) paused(now time.Time) bool { return now.Before(r.pausedUntil) }

// noteEffectEnded begins the end of a pause, once the last effect in flight has ended.
func (r *Run) noteEffectEnded(now time.Time) {
	if r.paused(now) && !r.effectInFlight() {
		r.settledAt, r.pausedUntil = now.Add(settleTime), now.Add(quietTime)
	}
}

func (r *Run) settled(now time.Time) bool { return !now.Before(r.settledAt) }

// stopWhenQuiet takes a run from its owner in the middle of a step, once that would leave no effect unknown.
func (w *Workload) stopWhenQuiet(r *Run, now time.Time, noteWhy func()) Verdict {
	if r.effectInFlight() {
		r.pauseEffects(w.podByUID[r.Owner], now)
		return Wait
	}
	noteWhy()
	w.orphan(r, "", now)
	return Stop
}
