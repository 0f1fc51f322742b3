package state

import (
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// leastKeptLive is how long a deleted workload's live runs wait for it to be created again. A short
// retention is meant for runs that have ended, and must not shorten that.
const leastKeptLive = 7 * 24 * time.Hour

// Expired reports whether the workload was deleted so long ago that all of it may go.
func (w *Workload) Expired(now time.Time) bool {
	kept := w.Policy.Retention
	if all, ended := w.Stored(); all > ended {
		kept = max(kept, leastKeptLive)
	}
	return !w.DeletedAt.IsZero() && len(w.pods) == 0 && !now.Before(w.DeletedAt.Add(kept))
}

// Spent reports whether the workload has expired, and has no run left.
func (w *Workload) Spent(now time.Time) bool {
	all, _ := w.Stored()
	return all == 0 && w.Expired(now)
}

// CancelSome ends up to limit live runs, so that they can be purged.
func (w *Workload) CancelSome(limit int, now time.Time) {
	for _, r := range w.runs {
		if limit == 0 {
			return
		}
		if !r.State.Ended() {
			w.Cancel(r, now)
			limit--
		}
	}
}

// Stored is the number of the workload's runs, and of those that have ended.
func (w *Workload) Stored() (all, ended int) {
	for state, count := range w.counts {
		all += count
		if state.Ended() {
			ended += count
		}
	}
	return all, ended
}

// BytesPerWeight is how many bytes of a payload take as long to delete as one small row.
const BytesPerWeight = 4 << 10

// Weight is about how much work it is to delete a run, in small rows.
func (r *Run) Weight() int64 {
	return 1 + min(r.Transitions, run.MaxHistory) + r.Stream.Last + int64(r.Effects+r.Signals+2*r.Questions.Asked) + (r.Checkpoint.Size+r.LogBytes+r.EndBytes)/BytesPerWeight
}

// MarkForPurge marks an ended run whose parts are about to be deleted. It can never be retried, since
// a retry with some of its receipts gone would repeat those effects.
func (w *Workload) MarkForPurge(r *Run) {
	r.Purging = true
	w.runChanged(r)
}

// Forget stops counting an ended run whose row is being deleted.
func (w *Workload) Forget(r *Run) {
	if !r.forgotten {
		w.counts[r.State]--
		r.Purging, r.forgotten, w.news = true, true, max(w.news, Routine)
	}
}

// Adopt takes a run from a hidden workload, which has no pods. In its thread it goes to the back.
func (w *Workload) Adopt(from *Workload, r *Run, now time.Time) {
	adopted := *r
	from.unindex(r)
	if !r.State.Ended() {
		from.leave(r)
	}
	// In the old workload it looks like an ended run that is being purged, so the next Flush drops it.
	r.State, r.Purging, r.forgotten = run.Cancelled, true, true

	adopted.dirty, adopted.Blames = false, false
	w.runs[adopted.ID] = &adopted
	if adopted.Key != "" && !adopted.State.Ended() {
		adopted.Place = w.nextMoment(now)
		w.join(&adopted)
	}
	w.index(&adopted)
	w.runChanged(&adopted)
	w.news = max(w.news, Routine)
}
