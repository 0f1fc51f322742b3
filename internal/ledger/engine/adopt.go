package engine

import (
	"context"
	"math"
	"slices"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

// adoptionPage is how many runs one query lists.
const adoptionPage = 5000

// Adoption counts the runs that were adopted, and those that were skipped because their IDs are in use.
type Adoption struct{ Adopted, Skipped int }

// Adopt gives the workload the runs that it had in earlier namespaces of the same name.
func (a Access) Adopt(ctx context.Context) (count Adoption, _ error) {
	hidden, err := withWorkload(ctx, a, func(tx *txn, heir *workload) (hidden []store.WorkloadID, _ error) {
		for id, w := range tx.workloads {
			if w.Hidden && w.Ref == heir.Ref {
				hidden = append(hidden, id)
			}
		}
		return hidden, nil
	})
	for _, from := range hidden {
		if err == nil {
			err = a.engine.adoptFrom(ctx, from, a.who.workload, &count)
		}
	}
	return count, err
}

func (e *Engine) adoptFrom(ctx context.Context, from, to store.WorkloadID, count *Adoption) error {
	// The oldest go first, so that a thread's turns keep their order.
	var ids []string
	for before := int64(math.MaxInt64); ; {
		page, err := e.term.Runs(ctx, from, store.Filter{States: run.States, Before: before, Limit: adoptionPage})
		if err != nil {
			return err
		}
		if len(page) == 0 {
			break
		}
		for _, r := range page {
			ids, before = append(ids, r.ID), r.Created.UnixMicro()
		}
	}
	slices.Reverse(ids)
	for batch := range slices.Chunk(ids, purgeRuns) {
		moved, err := ask(ctx, e, func(tx *txn) (int, error) { return tx.moveRuns(from, to, batch), nil })
		if err != nil {
			return err
		}
		count.Adopted, count.Skipped = count.Adopted+moved, count.Skipped+len(batch)-moved
	}
	return e.inBulk(ctx, func(tx *txn) { tx.batch.MoveThreads(from, to) })
}

// moveRuns leaves behind a run whose ID the heir has used.
func (tx *txn) moveRuns(from, to store.WorkloadID, ids []string) (moved int) {
	old, heir := tx.workloads[from], tx.workloads[to]
	if old == nil || heir == nil {
		return 0
	}
	tx.lookUpRuns(old, ids)
	tx.lookUpRuns(heir, ids)
	for _, id := range ids {
		if r := tx.recall(tx.use(old), id); r != nil && !r.Purging && tx.recall(tx.use(heir), id) == nil {
			key := store.Key{Workload: from, Run: id}
			tx.invalidateStagings(key)
			tx.batch.MoveRun(key, to)
			heir.Adopt(old.Workload, r, tx.now)
			moved++
		}
	}
	return moved
}
