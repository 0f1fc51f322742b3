package state

import (
	"maps"
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// Cancel ends a run wherever it is. One that has ended keeps its outcome.
func (w *Workload) Cancel(r *Run, now time.Time) {
	if !r.State.Ended() {
		w.endWithoutOwner(r, run.Cancelled, "", now)
	}
}

// endWithoutOwner ends a run at the request of somebody other than its owner, or at its deadline.
func (w *Workload) endWithoutOwner(r *Run, state run.State, cause run.Cause, now time.Time) {
	w.change(r, func() {
		if r.State == run.Running {
			w.release(r, run.Withdrawn).Tally.Cancelled++
			r.MidStep = true
		}
		r.enter(state, cause, now)
	})
}

// Retrying is a request to let a Failed or Held run go on.
type Retrying struct {
	// Within is the time from now to a new deadline, or zero.
	Within time.Duration
	// Overtaken is the store's word that another turn of the run's thread has run and ended since this one failed.
	Overtaken bool
	// Anyway lets an overtaken turn go on from its checkpoint all the same.
	Anyway bool
}

// Retry lets a Failed or Held run go on from its last checkpoint. A run that is going on already is left alone.
func (w *Workload) Retry(r *Run, retrying Retrying, now time.Time) error {
	blocker, within := r.blocker(), retrying.Within
	failedTurn := r.State == run.Failed && r.Key != ""
	overtaken := failedTurn && (retrying.Overtaken || w.overtakenInMemory(r))
	switch {
	case r.Purging:
		return run.NotFound(r.ID)
	case r.State == run.Succeeded || r.State == run.Cancelled:
		return run.Errorf(run.CodeConflict, "run %q is %s, and only a Failed or Held run can be retried", r.ID, r.State)
	case r.State != run.Failed && r.State != run.Held:
		return nil
	case blocker != nil:
		return run.Errorf(run.CodeConflict, "the outcome of effect %q of run %q is unknown; resolve it first", blocker.Key, r.ID)
	case within == 0 && r.overdue(now):
		return run.Errorf(run.CodeConflict, "run %q is past its deadline; give it a new one", r.ID)
	case overtaken && r.Checkpoints > 0 && !retrying.Anyway:
		return run.Errorf(run.CodeConflict, "a later turn of the thread of run %q has begun, and this one would erase it; "+
			"submit it as a new turn, or retry it with anyway if the turns share no state", r.ID)
	}
	w.change(r, func() {
		if within > 0 {
			r.Deadline = now.Add(within)
		}
		if failedTurn {
			if overtaken || r.Checkpoints == 0 {
				r.Place = w.nextMoment(now)
			}
			w.join(r)
		}
		// If it fails again, new code is not to blame: the run has failed on its old code, or none of that is left.
		if r.State == run.Failed || r.Cause == run.CauseCrashLoop || r.Cause == run.CauseStepTimeout || w.Policy.Stable == w.Policy.Target {
			r.Revision = ""
		}
		r.Crashes, r.GroupSize, r.Timeouts, r.RejectedBy, r.FailedInDrain, r.Mismatch = 0, 0, 0, nil, false, nil
		w.resume(r, now)
	})
	return nil
}

// RetryHeld retries each Held run that can be, of one cause or of any. It returns how many.
func (w *Workload) RetryHeld(cause run.Cause, now time.Time) (retried int) {
	for _, r := range w.held.Items() {
		if (cause == "" || r.Cause == cause) && w.Retry(r, Retrying{}, now) == nil {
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
			return 0, run.Errorf(run.CodeNotFound, "the workload has no pod %q", pod)
		}
		runs = w.pods[i].runs.Items()
	}
	// Runs that are Held already are left alone. The exception is a rejected one, which the next revision would
	// otherwise resume.
	runs = slices.DeleteFunc(runs, func(r *Run) bool { return r.State == run.Held && r.Cause != run.CauseRejected })
	for _, r := range runs {
		w.change(r, func() {
			if r.State == run.Running {
				w.release(r, run.Fenced).Tally.Orphaned++
				r.MidStep = true
			}
			r.enter(run.Held, run.CauseStopped, now)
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
