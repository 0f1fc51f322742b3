package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	// pageBytes bounds a run's tail, and what is sent to a follower at once.
	pageBytes     = 32 << 10
	eventOverhead = 64
)

// tails holds the latest events of each run that is being followed. A follower that keeps up
// reads from there, and one that does not reads the store: neither delays the engine.
type tails struct {
	watchers[store.Key, struct{}]
	mu    sync.Mutex
	byRun map[store.Key]*tail
}

type tail struct {
	followers int
	events    []store.Event
	bytes     int
	last      int64
}

func (t *tails) open(key store.Key) (release func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byRun == nil {
		t.byRun = map[store.Key]*tail{}
	}
	if t.byRun[key] == nil {
		t.byRun[key] = &tail{}
	}
	t.byRun[key].followers++
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.byRun[key].followers--
		if t.byRun[key].followers == 0 {
			delete(t.byRun, key)
		}
	}
}

// publish adds events that are committed.
func (t *tails) publish(key store.Key, events []store.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	tail := t.byRun[key]
	if tail == nil {
		return
	}
	if events[0].N != tail.last+1 {
		tail.events, tail.bytes = nil, 0
	}
	tail.events, tail.last = append(tail.events, events...), events[len(events)-1].N
	for _, event := range events {
		tail.bytes += len(event.Data) + eventOverhead
	}
	for ; tail.bytes > pageBytes; tail.events = tail.events[1:] {
		tail.bytes -= len(tail.events[0].Data) + eventOverhead
		tail.events[0] = store.Event{}
	}
	t.tell(key, struct{}{})
}

// after returns the events after number n if the tail has them, and the last number published.
func (t *tails) after(key store.Key, n int64) ([]store.Event, int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	tail := t.byRun[key]
	if behind := tail.last - n; behind > 0 && behind <= int64(len(tail.events)) {
		return slices.Clone(tail.events[int64(len(tail.events))-behind:]), tail.last
	}
	return nil, tail.last
}

func (tx *txn) appendEvents(key store.Key, events []store.Event) {
	tx.batch.Append(key, events)
	tx.published = append(tx.published, publication{key, events})
}

type publication struct {
	key    store.Key
	events []store.Event
}

// Follow sends a run's events after a cursor, and then its end. Its first page comes at once, and is empty.
func (a Access) Follow(ctx context.Context, id, cursor string, send func(*ledgerpb.Events) error) error {
	e, key := a.engine, a.who.key(id)
	defer e.tails.open(key)()
	emitted, stopEvents := e.tails.watch(key)
	defer stopEvents()
	ended, stopEndings := e.endings.watch(key)
	defer stopEndings()

	r, err := e.describe(ctx, key, 0)
	if err != nil {
		return err
	}
	n, err := r.ParseCursor(cursor)
	if err == nil {
		err = send(&ledgerpb.Events{})
	}
	for err == nil {
		if n, err = e.catchUp(ctx, key, r.Run, n, send); err != nil {
			break
		}
		if r.State.Ended() {
			return send(&ledgerpb.Events{Events: []*ledgerpb.Event{{Kind: ledgerpb.EventEnd, Cursor: r.Cursor(n), Data: toJSON(r.Info())}}})
		}
		select {
		case <-emitted:
		case r = <-ended:
		case <-e.stopped:
			err = ErrUnavailable
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

// catchUp sends all that is known to follow event n, and returns the number of the last sent.
func (e *Engine) catchUp(ctx context.Context, key store.Key, r *state.Run, n int64, send func(*ledgerpb.Events) error) (_ int64, err error) {
	for {
		events, last := e.tails.after(key, n)
		if n >= max(last, r.Stream.Last) {
			return n, nil
		}
		if len(events) == 0 {
			if events, err = e.term.Events(ctx, key, n, pageBytes); err != nil {
				return n, err
			}
		}
		if len(events) == 0 || events[0].N != n+1 {
			return n, run.NotFound(key.Run)
		}
		page := &ledgerpb.Events{Events: make([]*ledgerpb.Event, len(events))}
		for i, event := range events {
			page.Events[i] = &ledgerpb.Event{Kind: ledgerpb.EventData, Cursor: r.Cursor(event.N), Data: event.Data}
			if event.Reset {
				page.Events[i].Kind, page.Events[i].Data = ledgerpb.EventReset, []byte(r.Cursor(event.To))
			}
		}
		n = events[len(events)-1].N
		if send(page) != nil {
			return n, ErrUnavailable
		}
	}
}
