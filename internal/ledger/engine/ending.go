package engine

import (
	"context"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

// ending is what those who wait for a run are told, so that they need not read the store.
type ending struct {
	// The engine no longer holds this Run, so it is safe to read from any goroutine.
	*state.Run
	// result is nil unless the same transaction stored it.
	result store.Payload
}

func (tx *txn) announceEnd(key store.Key, r *state.Run) {
	end := ending{r, tx.written[store.Place{Key: key, Part: run.PartResult}]}
	tx.then(func() { tx.endings.tell(key, end) })
}

// describe returns a run when it has ended, or as it is when the wait is over.
func (e *Engine) describe(ctx context.Context, key store.Key, wait time.Duration) (end ending, err error) {
	if wait > 0 {
		end, err = e.awaitEnd(ctx, key, wait)
	}
	if end.Run == nil && err == nil {
		end.Run, err = e.term.Run(ctx, key)
	}
	if err == nil && (end.Run == nil || end.Purging) {
		err = run.NotFound(key.Run)
	}
	return end, err
}

// awaitEnd waits for a live run to end. It returns no run if the time is up, or if there is no such live run.
func (e *Engine) awaitEnd(ctx context.Context, key store.Key, wait time.Duration) (none ending, _ error) {
	ended, stop := e.endings.watch(key)
	defer stop()
	live, err := askWithin(ctx, e, key.Workload, load{}, func(tx *txn) (bool, error) {
		w := tx.workloads[key.Workload]
		return w != nil && w.Run(key.Run) != nil && !w.Run(key.Run).State.Ended(), nil
	})
	if !live && len(ended) == 0 {
		return none, err
	}
	select {
	case end := <-ended:
		return end, nil
	case <-time.After(wait):
		return none, nil
	case <-e.stopped:
		return none, ErrUnavailable
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
