package ledger

import (
	"math"
	"slices"

	"github.com/agentdrain/agentdrain/internal/admin"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

// adopt gives a workload the runs that it had in earlier namespaces of the same name.
func (o *order) adopt() error {
	hidden, err := ask(o.ctx, o.engine, func(tx *txn) (hidden []store.WorkloadID, _ error) {
		for id, w := range tx.workloads {
			if heir := tx.workloads[o.workload]; heir != nil && w.Hidden && w.Ref == heir.Ref {
				hidden = append(hidden, id)
			}
		}
		return hidden, nil
	})
	var count admin.Count
	for _, from := range hidden {
		if err == nil {
			err = o.adoptFrom(from, &count)
		}
	}
	return o.answer(count, err)
}

func (o *order) adoptFrom(from store.WorkloadID, count *admin.Count) error {
	// The oldest go first, so that a thread's turns keep their order.
	var ids []string
	for before := int64(math.MaxInt64); ; {
		page, err := o.term.Runs(o.ctx, from, store.Filter{States: run.States, Before: before, Limit: admin.MaxLimit})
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
		moved, err := ask(o.ctx, o.engine, func(tx *txn) (int, error) { return tx.moveRuns(from, o.workload, batch), nil })
		if err != nil {
			return err
		}
		count.Runs, count.Skipped = count.Runs+moved, count.Skipped+len(batch)-moved
	}
	return o.inBulk(o.ctx, func(tx *txn) { tx.batch.MoveThreads(from, o.workload) })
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
			tx.spoilStagings(key)
			tx.batch.MoveRun(key, to)
			heir.Adopt(old.Workload, r, tx.now)
			moved++
		}
	}
	return moved
}
