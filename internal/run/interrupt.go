package run

import (
	"cmp"
	"slices"
	"time"
)

// interruption is what took a run from its owner between checkpoints, other than a crash.
type interruption int

const (
	byPlatform interruption = iota
	byTimeout
)

// interrupt fences a Running run.
func (w *Workload) interrupt(r *Run, by interruption, now time.Time) {
	w.measureInterruption(r, by)
	w.change(r, func() {
		switch {
		case by == byPlatform:
		case r.OnTrial:
			w.reject(r, w.podByUID[r.Owner])
		default:
			w.withdrawBlame(r)
			r.Timeouts++
			r.departure = AfterTimeout
		}
		w.orphan(r, Fenced, now)
	})
}

// orphan releases a run whose step in flight is lost, and decides whether it goes on.
func (w *Workload) orphan(r *Run, why Revocation, now time.Time) {
	p := w.release(r, why)
	p.Tally.Orphaned++
	r.MidStep, r.departure = true, cmp.Or(r.departure, AfterFencing)
	c := r.currentClass()
	switch {
	case r.Mismatch != nil:
		r.enter(Held, CauseMismatch, now)
	case w.resumePolicy(p) == ResumeNever:
		r.enter(Failed, CauseInterrupted, now)
	case w.resumePolicy(p) == ResumeManual:
		r.enter(Held, CauseInterrupted, now)
	case w.crashLoops(r):
		r.enter(Held, CauseCrashLoop, now)
	case r.Timeouts >= w.Policy.MaxCrashes:
		r.enter(Held, CauseStepTimeout, now)
	case r.blocker() != nil:
		r.enter(Held, CauseUnknownEffect, now)
	case p.Revision == w.Policy.Target && c.shuns(p.Revision) &&
		!slices.ContainsFunc(w.pods, func(old *Pod) bool { return old.serving() && old.suits(c) }):
		r.enter(Held, CauseRejected, now)
	default:
		r.enter(Pending, "", now)
	}
}

// resumePolicy is the one for the runs that this pod loses.
func (w *Workload) resumePolicy(p *Pod) Resume {
	if p.Terms.Mode == ModeHandoff {
		return cmp.Or(w.Policy.Resume, ResumeAutomatic)
	}
	return cmp.Or(w.Policy.Resume, ResumeNever)
}
