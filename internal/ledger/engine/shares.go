package engine

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	// A workload may have queueShare small calls waiting for the engine, so that one which
	// floods it is never more than a commit or two ahead of another.
	queueShare   = 512
	bytesPerCall = 16 << 10

	// transferBudget bounds the large bodies in memory at once, and transferShare one workload's part.
	transferBudget = 4 * run.MaxPayload
	transferShare  = 2 * run.MaxPayload
	// stagingRoom is the memory that a body takes on its way in, however large it is.
	stagingRoom = ledgerpb.Window + slicesAhead*sliceBytes
)

// share is what one workload may take of the ledger at a time.
type share struct{ queue, transfers *semaphore.Weighted }

type shares struct {
	byWorkload sync.Map
	transfers  *semaphore.Weighted
}

func (s *shares) of(id store.WorkloadID) share {
	found, ok := s.byWorkload.Load(id)
	if !ok {
		found, _ = s.byWorkload.LoadOrStore(id, share{semaphore.NewWeighted(queueShare), semaphore.NewWeighted(transferShare)})
	}
	return found.(share)
}

// postCalls is post for a workload's calls, which wait for room in its share of the queue.
func (e *Engine) postCalls(ctx context.Context, id store.WorkloadID, l load, c command) error {
	queue, cost := e.shares.of(id).queue, int64(min(queueShare, 1+len(l.calls)+l.bytes/bytesPerCall))
	if err := queue.Acquire(ctx, cost); err != nil {
		return err
	}
	err := e.postTo(ctx, e.commands, task{l, func(tx *txn) {
		queue.Release(cost)
		c(tx)
	}})
	if err != nil {
		queue.Release(cost)
	}
	return err
}

// transfer is the memory that one large body has reserved.
type transfer struct {
	own, all *semaphore.Weighted
	size     int64
}

func (s *shares) transfer(ctx context.Context, id store.WorkloadID, size int64) (*transfer, error) {
	t := &transfer{s.of(id).transfers, s.transfers, size}
	if err := t.own.Acquire(ctx, size); err != nil {
		return nil, err
	}
	if err := t.all.Acquire(ctx, size); err != nil {
		t.own.Release(size)
		return nil, err
	}
	return t, nil
}

// shrink releases all of the reservation but size. It may be called on nil.
func (t *transfer) shrink(size int64) {
	if t != nil {
		t.own.Release(t.size - size)
		t.all.Release(t.size - size)
		t.size = size
	}
}
