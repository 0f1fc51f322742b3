package state

import (
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// index files a run in every set that its fields put it in, and unindex takes it out again.
func (w *Workload) index(r *Run) {
	r.class, r.due = r.currentClass(), w.dueOf(r)
	w.file(r, 1)
}

func (w *Workload) unindex(r *Run) { w.file(r, -1) }

func (w *Workload) file(r *Run, delta int) {
	w.counts[r.State] += delta
	if !r.due.IsZero() {
		mark(w.timers, r, delta)
	}
	if !r.State.Ended() && (r.OnTrial || len(r.RejectedBy) > 0) {
		mark(w.triedOnNewCode, r, delta)
	}
	switch r.State {
	case run.Running:
		p := w.podByUID[r.Owner]
		mark(p.runs, r, delta)
		mark(w.steps, r, delta)
		if r.class.groupSize > 0 {
			p.suspects[r.class.groupSize] += delta
			w.needsDispatch = true
		}
		if r.OnTrial && p.Revision == w.Policy.Target {
			mark(w.trials, r, delta)
		}
	case run.Pending:
		if !r.behind {
			markIn(w.queues, r.class, byTurn, r, delta)
			markIn(w.waiting, r.Handler, bySince, r, delta)
		}
		markIn(w.dormant, r.Version, byAge, r, delta)
		w.needsDispatch = true
	case run.Parked:
		markIn(w.dormant, r.Version, byAge, r, delta)
	case run.Held:
		mark(w.held, r, delta)
	case run.Succeeded, run.Failed, run.Cancelled:
	}
}

func mark(set *runSet, r *Run, delta int) {
	if delta > 0 {
		set.Set(r)
	} else {
		set.Delete(r)
	}
}

func markIn[K comparable](sets map[K]*runSet, key K, less func(a, b *Run) bool, r *Run, delta int) {
	set := sets[key]
	if set == nil {
		set = newRunSet(less)
		sets[key] = set
	}
	mark(set, r, delta)
	if set.Len() == 0 {
		delete(sets, key)
	}
}

// reindexRunning changes fields of each Running run that are kept only in memory, so nothing is written.
func (w *Workload) reindexRunning(alter func(*Run)) {
	for _, p := range w.pods {
		for _, r := range p.runs.Items() {
			w.unindex(r)
			alter(r)
			w.index(r)
		}
	}
}

// dueOf is when the run's next timer fires, or zero if it has none.
func (w *Workload) dueOf(r *Run) (due time.Time) {
	switch {
	case r.State.Ended():
		return due
	case r.State == run.Running && w.Policy.StepTimeout > 0:
		due = r.progress.Add(w.Policy.StepTimeout)
	case r.State == run.Parked:
		due = r.WakeAt
	}
	return soonest(soonest(due, r.Deadline), r.Questions.nextTimeout())
}

// soonest takes a zero time for never.
func soonest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// after takes a zero timeout for never.
func after(now time.Time, timeout time.Duration) (due time.Time) {
	if timeout > 0 {
		due = now.Add(timeout)
	}
	return due
}

// expire acts on each timer that has come due.
func (w *Workload) expire(now time.Time) {
	for r, ok := w.timers.Min(); ok && !r.due.After(now); r, ok = w.timers.Min() {
		switch {
		case r.overdue(now):
			w.endWithoutOwner(r, run.Failed, run.CauseDeadline, now)
		case r.due.Equal(r.Questions.nextTimeout()):
			w.timeOutQuestions(r, now)
		case r.State == run.Parked:
			w.change(r, func() { w.wake(r, Wake{Signal: run.Signal{Name: r.Awaits}, TimedOut: true}, now) })
		default:
			w.interrupt(r, byTimeout, now)
		}
	}
}
