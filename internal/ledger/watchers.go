package ledger

import (
	"maps"
	"slices"
	"sync"

	"github.com/agentdrain/agentdrain/internal/run"
)

// watchers wakes those who wait on a key. It never blocks the engine.
type watchers[K comparable] struct {
	mu    sync.Mutex
	byKey map[K]map[chan struct{}]struct{}
}

// watch returns a channel that yields after each wake of key. Wakes that overlap count as one.
func (w *watchers[K]) watch(key K) (woken <-chan struct{}, stop func()) {
	ch := make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byKey == nil {
		w.byKey = map[K]map[chan struct{}]struct{}{}
	}
	if w.byKey[key] == nil {
		w.byKey[key] = map[chan struct{}]struct{}{}
	}
	w.byKey[key][ch] = struct{}{}
	return ch, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if delete(w.byKey[key], ch); len(w.byKey[key]) == 0 {
			delete(w.byKey, key)
		}
	}
}

func (w *watchers[K]) wake(key K) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for ch := range w.byKey[key] {
		select {
		case ch <- struct{}{}:
		default:
		}
	}
}

// feed tells controllers which workloads have changed. A slow one hears of each once.
type feed struct {
	watchers[struct{}]
	mu      sync.Mutex
	serial  uint64
	changed map[run.Ref]uint64
}

func (f *feed) publish(ref run.Ref) {
	f.mu.Lock()
	if f.changed == nil {
		f.changed = map[run.Ref]uint64{}
	}
	f.serial++
	f.changed[ref] = f.serial
	f.mu.Unlock()
	f.wake(struct{}{})
}

// since returns the workloads that changed after a serial, and the serial to ask from next.
func (f *feed) since(serial uint64) ([]run.Ref, uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(f.changed)), func(ref run.Ref) bool {
		return f.changed[ref] <= serial
	}), f.serial
}

func (f *feed) forget(ref run.Ref) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.changed, ref)
}
