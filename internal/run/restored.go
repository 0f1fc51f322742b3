package run

import "time"

// CauseRestored is a return from a backup. The run may since have made effects that the backup does not know of.
const CauseRestored Cause = "Restored"

// Quarantine makes a run from a backup safe against whatever happened after the backup was taken.
func (r *Run) Quarantine(now time.Time) {
	if r.State == Succeeded || r.State == Cancelled {
		return
	}
	// The clock is past every epoch that was lost, even if this backup has been restored before.
	r.Epoch = max(r.Epoch, now.UnixMilli())
	r.Last, r.Parting, r.Stream.Restored = receipt{}, receipt{}, now.UnixMicro()
	if r.State == Running {
		r.Owner, r.OnTrial, r.MidStep, r.Since = "", false, true, now
		r.loseEffects(&Pod{})
	}
	switch {
	case r.State == Failed, r.State == Held && r.Cause != CauseRejected:
	case r.blocker() != nil:
		r.enter(Held, CauseUnknownEffect, now)
	default:
		r.enter(Held, CauseRestored, now)
	}
}
