package state

import (
	"cmp"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// A run that kills its process takes its neighbours with it, and nothing says which of them it was.
// So the runs that have died maxCrashes times in a row are suspects. They are tried again in
// groups, each groupShrink times smaller than the last, and a suspect is Held once it dies alone.
// Fewer deaths than that slow nobody down.
const groupShrink = 8

// crash takes in the death of a process that held these runs.
func (w *Workload) crash(runs []*Run, now time.Time) {
	suspects := 0
	for _, r := range runs {
		if !r.OnTrial && r.Crashes+1 >= w.Policy.MaxCrashes {
			suspects++
		}
	}
	for _, r := range runs {
		w.changes.Metrics.Crashes++
		w.change(r, func() {
			if r.OnTrial {
				w.reject(r, w.podByUID[r.Owner])
			} else {
				w.countCrash(r, suspects)
			}
			w.orphan(r, run.Fenced, now)
		})
	}
}

func (w *Workload) countCrash(r *Run, suspects int) {
	w.withdrawBlame(r)
	r.Crashes++
	r.departure = run.AfterCrash
	diedAmong := min(suspects, cmp.Or(r.GroupSize, suspects))
	r.GroupSize = 0
	// With maxCrashes at 1, the user has asked that no run is ever resumed after a crash.
	if r.Crashes >= w.Policy.MaxCrashes && w.Policy.MaxCrashes > 1 && diedAmong > 1 {
		r.GroupSize = (diedAmong + groupShrink - 1) / groupShrink
	}
}

func (w *Workload) crashLoops(r *Run) bool {
	return r.Crashes >= w.Policy.MaxCrashes && r.GroupSize == 0
}

// hasRoomForSuspect reports whether one more suspect would keep every group on the pod within its size.
func (p *Pod) hasRoomForSuspect(groupSize int) bool {
	present := 0
	for size, count := range p.suspects {
		if count > 0 {
			present, groupSize = present+count, min(groupSize, size)
		}
	}
	return present < groupSize
}
