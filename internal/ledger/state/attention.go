package state

import (
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// This file finds the runs that get nowhere though nothing has failed.

const (
	// A step is hung once it has lasted hungFactor times what the profile allows, and leastHung at the least.
	hungFactor = 3
	leastHung  = time.Minute
	// hungCheckEvery is how soon the controller hears of it.
	hungCheckEvery = 5 * time.Second
)

// rememberHandlers notes what the target revision can run, for the times when it has no pod.
func (w *Workload) rememberHandlers(p *Pod) {
	if p.Revision != w.Policy.Target {
		return
	}
	for _, handler := range p.handlers {
		if i, known := slices.BinarySearch(w.Handlers, handler); !known && len(w.Handlers) <= run.MaxHandlers {
			w.Handlers, w.changes.Meta = slices.Insert(w.Handlers, i, handler), true
		}
	}
}

// lacksHandler reports whether more pods would be no use to a run with this handler.
func (w *Workload) lacksHandler(handler string) bool {
	someAttached := false
	for _, p := range w.pods {
		if p.Phase == run.Accepting && p.connected && len(p.handlers) > 0 {
			if slices.Contains(p.handlers, handler) {
				return false
			}
			someAttached = true
		}
	}
	_, remembered := slices.BinarySearch(w.Handlers, handler)
	rememberedAll := len(w.Handlers) > 0 && len(w.Handlers) <= run.MaxHandlers
	return someAttached || rememberedAll && !remembered
}

// Explain adds to a run's description what only the workload knows.
func (w *Workload) Explain(info run.Info) run.Info {
	if info.State == run.Pending && w.lacksHandler(info.Handler) {
		info.Cause = run.CauseNoHandler
	}
	return info
}

// waitingRuns splits the runs whose turn has come into those that lack a pod, and those that lack a handler.
func (w *Workload) waitingRuns() (forPod, forHandler []*runSet) {
	for handler, set := range w.waiting {
		if w.lacksHandler(handler) {
			forHandler = append(forHandler, set)
		} else {
			forPod = append(forPod, set)
		}
	}
	return forPod, forHandler
}

func hungAfter(t run.PodSettings) time.Duration {
	longestStep := t.SafePoint
	if t.Mode != run.ModeHandoff {
		// The whole run is one step.
		longestStep += t.FinishWindow
	}
	return max(leastHung, hungFactor*longestStep)
}

// hung samples the Running runs whose step has lasted far too long, the longest first.
func (w *Workload) hung(now time.Time) (hung run.Sample) {
	if len(w.pods) == 0 {
		return hung
	}
	least := hungAfter(w.pods[0].Settings)
	for _, p := range w.pods {
		least = min(least, hungAfter(p.Settings))
	}
	w.steps.Scan(func(r *Run) bool {
		age := now.Sub(r.progress)
		if age >= hungAfter(w.podByUID[r.Owner].Settings) {
			w.addToSample(&hung, r)
		}
		return age >= least
	})
	return hung
}

// checkHung tells the controller when the number of hung runs changes, which time alone can bring about.
func (w *Workload) checkHung(now time.Time) {
	if now.Sub(w.hungChecked) < hungCheckEvery {
		return
	}
	count := w.hung(now).Count
	if count != w.hungCount {
		w.news = max(w.news, Routine)
	}
	w.hungChecked, w.hungCount = now, count
}
