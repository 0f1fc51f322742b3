package engine

import (
	"maps"
	"slices"
	"sync"

	"github.com/agentdrain/agentdrain/internal/run"
)

// watchers passes news of a key to those who wait on it. It never blocks the engine.
type watchers[K comparable, News any] struct {
	mu    sync.Mutex
	byKey map[K]map[chan News]struct{}
}

// watch returns a channel that yields the news of a key. The channel holds one item, and news that comes while it
// is full is dropped.
func (w *watchers[K, News]) watch(key K) (told <-chan News, stop func()) {
	ch := make(chan News, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byKey == nil {
		w.byKey = map[K]map[chan News]struct{}{}
	}
	if w.byKey[key] == nil {
		w.byKey[key] = map[chan News]struct{}{}
	}
	w.byKey[key][ch] = struct{}{}
	return ch, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.byKey[key], ch)
		if len(w.byKey[key]) == 0 {
			delete(w.byKey, key)
		}
	}
}

func (w *watchers[K, News]) tell(key K, news News) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for ch := range w.byKey[key] {
		select {
		case ch <- news:
		default:
		}
	}
}

// feed tells controllers which workloads have changed. A slow one hears of each once.
type feed struct {
	watchers[struct{}, struct{}]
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
	f.tell(struct{}{}, struct{}{})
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
