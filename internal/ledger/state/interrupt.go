package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// interruption is what took a run from its owner between checkpoints, other than a crash.
type interruption int

const (
	byPlatform interruption = iota
	byTimeout
)

// interrupt fences a Running run.
func (w *Workload) interrupt(r *Run, by interruption, now time.Time) {
	w.recordInterruption(r, by)
	w.change(r, func() {
		switch {
		case by == byPlatform:
		case r.OnTrial:
			w.reject(r, w.podByUID[r.Owner])
		default:
			w.withdrawBlame(r)
			r.Timeouts++
			r.departure = run.AfterTimeout
		}
		w.orphan(r, run.Fenced, now)
	})
}

// orphan releases a run whose step in flight is lost, and decides whether it goes on.
func (w *Workload) orphan(r *Run, why run.Revocation, now time.Time) {
	p := w.release(r, why)
	p.Tally.Orphaned++
	r.MidStep, r.departure = true, cmp.Or(r.departure, run.AfterFencing)
	c := r.currentClass()
	switch {
	case r.Mismatch != nil:
		r.enter(run.Held, run.CauseMismatch, now)
	case w.resumePolicy(p) == run.ResumeNever:
		r.enter(run.Failed, run.CauseInterrupted, now)
	case w.resumePolicy(p) == run.ResumeManual:
		r.enter(run.Held, run.CauseInterrupted, now)
	case w.crashLoops(r):
		r.enter(run.Held, run.CauseCrashLoop, now)
	case r.Timeouts >= w.Policy.MaxCrashes:
		r.enter(run.Held, run.CauseStepTimeout, now)
	case r.blocker() != nil:
		r.enter(run.Held, run.CauseUnknownEffect, now)
	case p.Revision == w.Policy.Target && c.wasRejectedBy(p.Revision) &&
		!slices.ContainsFunc(w.pods, func(old *Pod) bool { return old.serving() && old.canRun(c) }):
		r.enter(run.Held, run.CauseRejected, now)
	default:
		r.enter(run.Pending, "", now)
	}
}

// resumePolicy is the one for the runs that this pod loses.
func (w *Workload) resumePolicy(p *Pod) run.Resume {
	if p.Settings.Mode == run.ModeHandoff {
		return cmp.Or(w.Policy.Resume, run.ResumeAutomatic)
	}
	return cmp.Or(w.Policy.Resume, run.ResumeNever)
}
