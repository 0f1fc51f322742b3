package state

import (
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	recentRuns = 500
	// A peak is remembered for between one and two windows.
	peakWindow       = 12 * time.Hour
	timingsSaveEvery = 10 * time.Second
)

// timings are the raw figures behind Observed.
type timings struct {
	// RunMillis are the running times of the latest runs that succeeded.
	RunMillis  []int64 `json:"runMillis,omitempty"`
	Step       peak    `json:"step,omitzero"`
	Checkpoint peak    `json:"checkpoint,omitzero"`
}

// peak is a maximum that forgets, so that one bad hour does not stand for ever.
type peak struct {
	Since    time.Time     `json:"since"`
	Current  time.Duration `json:"current"`
	Previous time.Duration `json:"previous"`
}

// add reports whether the peak has changed.
func (p *peak) add(d time.Duration, now time.Time) bool {
	if d > 0 && now.Sub(p.Since) > peakWindow {
		*p = peak{Since: now, Previous: p.Current}
	}
	if d <= p.Current {
		return false
	}
	p.Current = d
	return true
}

func (w *Workload) observe(report Report, now time.Time) {
	step := w.Timings.Step.add(report.LongestStep, now)
	if w.Timings.Checkpoint.add(report.LongestCheckpoint, now) || step {
		w.timingsDirty, w.news = true, max(w.news, Routine)
	}
}

func (w *Workload) observeRun(d time.Duration) {
	t := &w.Timings
	t.RunMillis = append(t.RunMillis[max(0, len(t.RunMillis)+1-recentRuns):], max(1, d.Milliseconds()))
	w.timingsDirty = true
}

// saveTimings stores the statistics only now and then, so that they add nothing to each write. A crash may lose
// the latest.
func (w *Workload) saveTimings(now time.Time) {
	if w.timingsDirty && now.Sub(w.timingsSaved) >= timingsSaveEvery {
		w.timingsDirty, w.timingsSaved, w.changes.Meta = false, now, true
	}
}

func (t timings) observed() run.Observed {
	o := run.Observed{
		Runs:              len(t.RunMillis),
		LongestStep:       max(t.Step.Current, t.Step.Previous),
		LongestCheckpoint: max(t.Checkpoint.Current, t.Checkpoint.Previous),
	}
	if sorted := slices.Sorted(slices.Values(t.RunMillis)); o.Runs > 0 {
		rank := func(percent int) time.Duration {
			return time.Duration(sorted[(o.Runs*percent+99)/100-1]) * time.Millisecond
		}
		o.RunP50, o.RunP99 = rank(50), rank(99)
	}
	return o
}
