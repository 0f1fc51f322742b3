package run

import (
	"cmp"
	"slices"
	"time"
)

// interruption is what took a run from its owner between checkpoints.
type interruption int

const (
	byPlatform interruption = iota
	byCrash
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
		case by == byCrash:
			w.withdrawBlame(r)
			r.Crashes++
			r.departure = AfterCrash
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
	c := w.classOf(r)
	switch {
	case w.Policy.Resume == ResumeNever, w.Policy.Resume == "" && p.Terms.Mode != ModeHandoff:
		r.enter(Failed, CauseInterrupted, now)
	case w.Policy.Resume == ResumeManual:
		r.enter(Held, CauseInterrupted, now)
	case r.Crashes >= w.Policy.MaxCrashes:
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
