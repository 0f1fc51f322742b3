package state

import (
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

func (w *Workload) holdForMismatch(r *Run, mismatch run.Mismatch, now time.Time) Verdict {
	return w.stopWhenQuiet(r, now, func() { r.Mismatch = &mismatch })
}

// ResolveMismatch is an operator's word on the second content. With Done, the caller must store
// the effect's new receipt. With NotDone it must remove what is stored under the key, and the run
// then makes the call, or asks the question, as a new one.
func (w *Workload) ResolveMismatch(r *Run, finding run.Finding, size int64, now time.Time) error {
	mismatch := *r.Mismatch
	if mismatch.Kind == run.OfQuestion && finding == run.Done {
		return run.Errorf(run.CodeConflict, "nobody has seen the new question %q of run %q; resolve it as %s, which asks it anew", mismatch.Key, r.ID, run.NotDone)
	}
	w.change(r, func() {
		r.Mismatch = nil
		switch {
		case finding == run.GiveUp:
			r.enter(run.Failed, run.CauseMismatch, now)
			return
		case mismatch.Kind == run.OfQuestion:
			r.Questions.First, r.Questions.FirstAnsweredBy = "", nil
			w.closeQuestion(r, mismatch.Key, now)
		case finding == run.NotDone:
			r.Redone = append(r.Redone, mismatch.Key)
			fallthrough
		default:
			r.settle(mismatch.Key, finding, size)
		}
		if r.blocker() != nil {
			r.enter(run.Held, run.CauseUnknownEffect, now)
		} else {
			w.resume(r, now)
		}
	})
	return nil
}
