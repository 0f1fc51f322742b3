package state

import (
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// Metrics count what has happened since the last Flush. They are for monitoring, and are not stored.
type Metrics struct {
	// ForcedKills are runs, or units of a gauge, that a drain did not wait for.
	ForcedKills    int
	Crashes        int
	Repeated       int
	UnknownEffects int
	// Handoffs are the times that runs spent between a checkpoint that said Stop and their next claim.
	Handoffs []time.Duration
}

// Levels are a workload's gauges at one moment.
type Levels struct {
	Runs map[run.State]int
	// Waiting runs are Pending and lack only a pod. LongestWait is that of the first to become Pending.
	Waiting     int
	LongestWait time.Duration
	// Unhandled runs are Pending, and no pod has their handler. Hung ones are in a step that has lasted far too long.
	Unhandled, Hung int
	// LongestStep is the age of the oldest step in flight.
	LongestStep time.Duration
}

// Levels looks at no run but the first of each queue, and those that are hung.
func (w *Workload) Levels(now time.Time) Levels {
	levels := Levels{Runs: make(map[run.State]int, len(run.States)), Hung: w.hung(now).Count}
	for _, state := range run.States {
		levels.Runs[state] = w.counts[state]
	}
	forPod, forHandler := w.waitingRuns()
	levels.Waiting, levels.Unhandled, levels.LongestWait = total(forPod), total(forHandler), longestWait(forPod, now)
	if r, ok := w.steps.Min(); ok {
		// An outage's grace may have moved its start into the future.
		levels.LongestStep = max(0, now.Sub(r.progress))
	}
	return levels
}

func (w *Workload) recordInterruption(r *Run, by interruption) {
	if by == byPlatform && w.podByUID[r.Owner].Reason.Drained() {
		w.changes.Metrics.ForcedKills++
	}
}

func (w *Workload) recordClose(p *Pod, now time.Time) {
	if p.Reason.Drained() && !p.idle(now) {
		w.changes.Metrics.ForcedKills += max(0, p.gauge)
	}
}

// recordClaim is called while the run is still Pending.
func (w *Workload) recordClaim(r *Run, now time.Time) {
	metrics := &w.changes.Metrics
	if r.MidStep {
		metrics.Repeated++
	}
	if r.handedOff.Equal(r.Since) {
		metrics.Handoffs = append(metrics.Handoffs, now.Sub(r.Since))
	}
	r.handedOff = time.Time{}
}

func bySince(a, b *Run) bool {
	if !a.Since.Equal(b.Since) {
		return a.Since.Before(b.Since)
	}
	return a.ID < b.ID
}

func byProgress(a, b *Run) bool {
	if !a.progress.Equal(b.progress) {
		return a.progress.Before(b.progress)
	}
	return a.ID < b.ID
}

func total(sets []*runSet) (count int) {
	for _, set := range sets {
		count += set.Len()
	}
	return count
}

func longestWait(waiting []*runSet, now time.Time) (longest time.Duration) {
	for _, set := range waiting {
		first, _ := set.Min()
		longest = max(longest, now.Sub(first.Since))
	}
	return longest
}
