package state

import (
	"slices"
	"time"
)

// gatherTime is how long a wave takes in more pods. Pods that start together turn ready up to a
// probe's period apart, and each would otherwise make a wave of its own.
const gatherTime = 2 * time.Second

// A wave is a group of pods that drain together. The next begins once all their handoffs are accepted. It is not
// stored, so after a restart of the ledger no pod joins the last one.
type wave struct {
	began time.Time
	pods  int
}

// joinWave counts a pod whose drain is about to begin.
func (w *Workload) joinWave(now time.Time) {
	if w.trials.Len() == 0 && !slices.ContainsFunc(w.pods, func(p *Pod) bool { return w.moving(p, now).Count > 0 }) {
		w.wave = wave{began: now}
	}
	w.wave.pods++
}

func (w wave) gathering(now time.Time) int {
	if now.Sub(w.began) >= gatherTime {
		return 0
	}
	return w.pods
}
