package run

import (
	"maps"
	"slices"
	"time"
)

// Cancel ends a run wherever it is. One that has ended keeps its outcome.
func (w *Workload) Cancel(r *Run, now time.Time) {
	if !r.State.Ended() {
		w.cut(r, Cancelled, "", now)
	}
}

// cut ends a run without its owner's word.
func (w *Workload) cut(r *Run, state State, cause Cause, now time.Time) {
	w.change(r, func() {
		if r.State == Running {
			w.release(r, Withdrawn).Tally.Cancelled++
			r.MidStep = true
		}
		r.enter(state, cause, now)
	})
}

// Retry lets a Failed or Held run go on from its last checkpoint, with a new deadline if
// within is not zero. A run that is going on already is left alone.
func (w *Workload) Retry(r *Run, within time.Duration, now time.Time) error {
	blocker := r.blocker()
	switch {
	case r.Purging:
		return NotFound(r.ID)
	case r.State == Succeeded || r.State == Cancelled:
		return Errorf(CodeConflict, "run %q is %s, and only a Failed or Held run can be retried", r.ID, r.State)
	case r.State != Failed && r.State != Held:
		return nil
	case blocker != nil:
		return Errorf(CodeConflict, "the outcome of effect %q of run %q is unknown; resolve it first", blocker.Key, r.ID)
	case within == 0 && r.overdue(now):
		return Errorf(CodeConflict, "run %q is past its deadline; give it a new one", r.ID)
	}
	w.change(r, func() {
		if within > 0 {
			r.Deadline = now.Add(within)
		}
		if r.State == Failed && r.Key != "" {
			// Later turns may have begun, so it goes to the back.
			r.Place = w.nextMoment(now)
			w.join(r)
		}
		r.Crashes, r.Timeouts, r.RejectedBy = 0, 0, nil
		w.resume(r, now)
	})
	return nil
}

// RetryHeld retries each Held run that can be, of one cause or of any. It returns how many.
func (w *Workload) RetryHeld(cause Cause, now time.Time) (retried int) {
	for _, r := range w.held.Items() {
		if (cause == "" || r.Cause == cause) && w.Retry(r, 0, now) == nil {
			retried++
		}
	}
	return retried
}

func (r *Run) overdue(now time.Time) bool { return !r.Deadline.IsZero() && !now.Before(r.Deadline) }

// Halt is the emergency stop: it fences and Holds the runs of the named pod or, with no name,
// every live run. It returns how many.
func (w *Workload) Halt(pod string, now time.Time) (int, error) {
	runs := w.live()
	if pod != "" {
		i := slices.IndexFunc(w.pods, func(p *Pod) bool { return p.Name == pod })
		if i < 0 {
			return 0, Errorf(CodeNotFound, "the workload has no pod %q", pod)
		}
		runs = w.pods[i].runs.Items()
	}
	// A rejected run is Held too, but the next revision would set it going.
	runs = slices.DeleteFunc(runs, func(r *Run) bool { return r.State == Held && r.Cause != CauseRejected })
	for _, r := range runs {
		w.change(r, func() {
			if r.State == Running {
				w.release(r, Fenced).Tally.Orphaned++
				r.MidStep = true
			}
			r.enter(Held, CauseStopped, now)
		})
	}
	return len(runs), nil
}

// live lists the runs that have not ended, the oldest first.
func (w *Workload) live() []*Run {
	runs := slices.DeleteFunc(slices.Collect(maps.Values(w.runs)), func(r *Run) bool { return r.State.Ended() })
	slices.SortFunc(runs, func(a, b *Run) int { return a.Created.Compare(b.Created) })
	return runs
}
