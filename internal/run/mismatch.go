package run

import "time"

// Mismatch names an effect or a question whose key came again with other content. The stored
// receipt or answer belongs to the first content, so the run is Held and not given it.
type Mismatch struct {
	Kind MismatchKind `json:"kind"`
	Key  string       `json:"key"`
}

// MismatchKind says what a Mismatch's key names.
type MismatchKind string

// The values of MismatchKind.
const (
	OfEffect   MismatchKind = "effect"
	OfQuestion MismatchKind = "question"
)

func (w *Workload) holdForMismatch(r *Run, mismatch Mismatch, now time.Time) Verdict {
	return w.stopWhenQuiet(r, now, func() { r.Mismatch = &mismatch })
}

// ResolveMismatch is an operator's word on the second content. With Done, the caller must store
// the effect's new receipt. With NotDone it must remove what is stored under the key, and the run
// then makes the call, or asks the question, as a new one.
func (w *Workload) ResolveMismatch(r *Run, finding Finding, size int64, now time.Time) error {
	mismatch := *r.Mismatch
	if mismatch.Kind == OfQuestion && finding == Done {
		return Errorf(CodeConflict, "nobody has seen the new question %q of run %q; resolve it as %s, which asks it anew", mismatch.Key, r.ID, NotDone)
	}
	w.change(r, func() {
		r.Mismatch = nil
		switch {
		case finding == GiveUp:
			r.enter(Failed, CauseMismatch, now)
			return
		case mismatch.Kind == OfQuestion:
			r.Questions.First, r.Questions.FirstAnsweredBy = "", nil
			w.closeQuestion(r, mismatch.Key, now)
		case finding == NotDone:
			r.Redone = append(r.Redone, mismatch.Key)
			fallthrough
		default:
			r.settle(mismatch.Key, finding, size)
		}
		if r.blocker() != nil {
			r.enter(Held, CauseUnknownEffect, now)
		} else {
			w.resume(r, now)
		}
	})
	return nil
}
