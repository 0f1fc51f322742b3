package state

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/agentdrain/agentdrain/internal/run"
)

// Stream counts a run's events, which are numbered from 1. A number is never used again.
type Stream struct {
	Last int64 `json:"last"`
	// Covered is the last event before the latest checkpoint.
	Covered int64 `json:"covered,omitzero"`
	// InEpoch is how many events the present owner has emitted.
	InEpoch int64 `json:"inEpoch,omitzero"`
	// Restored is when the run came back from a backup, in Unix microseconds. It voids the cursors from before.
	Restored int64 `json:"restored,omitzero"`
}

// Reset is event number N of a run: the step is being repeated, so all after event To is void.
type Reset struct {
	Run   string
	N, To int64
}

// Emit appends an owner's events. first is the number of the first of them within this epoch. It returns the
// events that are not repeats, and Stream.Last is then the number of the last.
func (w *Workload) Emit(write Write, first int64, events [][]byte) ([][]byte, error) {
	r, err := w.Owned(write)
	if err != nil {
		return nil, err
	}
	seen := r.Stream.InEpoch + 1 - first
	if seen < 0 {
		return nil, run.Errorf(run.CodeConflict, "run %q has %d events in this epoch, so the next is not number %d", r.ID, r.Stream.InEpoch, first)
	}
	events = events[min(seen, int64(len(events))):]
	count, size := int64(len(events)), int64(0)
	for _, event := range events {
		size += int64(len(event))
	}
	if r.Stream.Last+count > run.MaxEvents {
		return nil, run.Errorf(run.CodeTooLarge, "run %q would pass the limit of %d events", r.ID, run.MaxEvents)
	}
	if err := r.checkLog(size); err != nil || count == 0 {
		return nil, err
	}
	// No index depends on these.
	r.Stream.Last += count
	r.Stream.InEpoch += count
	r.LogBytes += size
	w.runChanged(r)
	return events, nil
}

func (r *Run) checkLog(more int64) error {
	if r.LogBytes+more > run.MaxLogBytes {
		return run.Errorf(run.CodeTooLarge, "the events, receipts, signals, questions and answers of run %q would pass the limit of %d bytes", r.ID, run.MaxLogBytes)
	}
	return nil
}

// beginEpoch readies the stream for a new owner, and marks a step that is about to be repeated.
func (w *Workload) beginEpoch(r *Run) {
	r.Stream.InEpoch = 0
	if r.MidStep {
		r.Repeated++
	}
	voidsEvents := r.MidStep && r.Stream.Last > 0 || r.Rewound && r.Stream.Last > r.Stream.Covered
	r.MidStep, r.Rewound = false, false
	if voidsEvents {
		r.Stream.Last++
		w.changes.Resets = append(w.changes.Resets, Reset{Run: r.ID, N: r.Stream.Last, To: r.Stream.Covered})
	}
}

// Cursor names event n of this run, and of no later run that has its ID.
func (r *Run) Cursor(n int64) string { return r.cursorPrefix() + strconv.FormatInt(n, 10) }

func (r *Run) cursorPrefix() string {
	return strconv.FormatInt(cmp.Or(r.Stream.Restored, r.Created.UnixMicro()), 36) + "-"
}

// ParseCursor is the inverse of Cursor. An empty cursor is the start of the stream.
func (r *Run) ParseCursor(cursor string) (int64, error) {
	if cursor == "" {
		return 0, nil
	}
	number, ours := strings.CutPrefix(cursor, r.cursorPrefix())
	n, err := strconv.ParseInt(number, 10, 64)
	if !ours || err != nil || n < 0 || n > r.Stream.Last {
		return 0, run.Errorf(run.CodeInvalid, "%.64q is not a cursor of run %q", cursor, r.ID)
	}
	return n, nil
}
