package state

import (
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// Quarantine makes a run from a backup safe against whatever happened after the backup was taken.
func (r *Run) Quarantine(now time.Time) {
	if r.State == run.Succeeded || r.State == run.Cancelled {
		return
	}
	// Epochs after the backup are unknown. The time in milliseconds is higher than any of them, even if this
	// backup has been restored before.
	r.Epoch = max(r.Epoch, now.UnixMilli())
	r.Last, r.HandoffReceipt, r.Stream.Restored = writeReceipt{}, writeReceipt{}, now.UnixMicro()
	if r.State == run.Running {
		r.Owner, r.OnTrial, r.MidStep, r.Since = "", false, true, now
		r.loseEffects(&Pod{})
	}
	switch {
	case r.State == run.Failed, r.State == run.Held && r.Cause != run.CauseRejected:
	case r.blocker() != nil:
		r.enter(run.Held, run.CauseUnknownEffect, now)
	default:
		r.enter(run.Held, run.CauseRestored, now)
	}
}
