package engine

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
)

const (
	sweepInterval = time.Second
	// One transaction purges at most purgeRuns runs, and about purgeRows rows.
	purgeRuns = 100
	purgeRows = 500
)

// sweep removes what is past its retention, until the term ends.
func (e *Engine) sweep(ctx context.Context) {
	go func() {
		if err := e.dropStrayChunks(ctx); err != nil && ctx.Err() == nil {
			e.log.Warn("Looking for the remains of unfinished uploads failed", "error", err)
		}
	}()
	// firstEnded has the end of each workload's oldest ended run. Until that one is due, there is no need to query
	// the store.
	firstEnded := map[store.WorkloadID]time.Time{}
	for ticker := time.Tick(sweepInterval); ; {
		select {
		case <-ticker:
		case <-e.stopped:
			return
		}
		due, _ := ask(ctx, e, func(tx *txn) (sweepWork, error) {
			tx.err = cmp.Or(tx.err, tx.term.Check(tx.ctx))
			return tx.sweepWork(), nil
		})
		for _, id := range due.spent {
			// If this fails, the next sweep finds the workload again.
			_ = e.dropWorkload(ctx, id)
		}
		for id, horizon := range due.horizons {
			if firstEnded[id].After(horizon) {
				continue
			}
			_, first, err := e.purgeEnded(ctx, id, horizon)
			if err != nil && ctx.Err() == nil {
				e.log.Warn("Retention is behind", "error", err)
			}
			firstEnded[id] = first
			if first.IsZero() {
				delete(firstEnded, id)
			}
		}
	}
}

// sweepWork is what one sweep has to look at.
type sweepWork struct {
	// horizons has, for each workload with ended runs, the time before which they may go.
	horizons map[store.WorkloadID]time.Time
	// spent are the workloads that were deleted long ago, and have no run left.
	spent []store.WorkloadID
}

// sweepWork also cancels the live runs of the workloads that were deleted long enough ago.
func (tx *txn) sweepWork() sweepWork {
	work := sweepWork{horizons: map[store.WorkloadID]time.Time{}}
	for id, w := range tx.workloads {
		switch _, ended := w.Stored(); {
		case w.Spent(tx.now):
			work.spent = append(work.spent, id)
		case w.Expired(tx.now):
			tx.use(w).CancelSome(10*purgeRuns, tx.now)
			work.horizons[id] = w.Latest(tx.now)
		case ended > 0:
			work.horizons[id] = tx.now.Add(-w.Policy.Retention)
		}
	}
	return work
}

func (e *Engine) dropWorkload(ctx context.Context, id store.WorkloadID) error {
	if err := e.forgetThreads(ctx, id); err != nil {
		return err
	}
	return e.inBulk(ctx, func(tx *txn) {
		// It may have been created again meanwhile.
		if w := tx.workloads[id]; w != nil && w.Spent(tx.now) {
			tx.drop(w)
		}
	})
}

// forgetThreads deletes what a workload's threads have left, a bounded batch at a time.
func (e *Engine) forgetThreads(ctx context.Context, id store.WorkloadID) error {
	for {
		more, err := e.term.HasThreads(ctx, id)
		if more {
			err = e.inBulk(ctx, func(tx *txn) { tx.batch.DeleteSomeThreads(id, purgeRows) })
		}
		if err != nil || !more {
			return err
		}
	}
}

func (tx *txn) drop(w *workload) {
	delete(tx.workloads, w.id)
	delete(tx.used, w)
	tx.shares.byWorkload.Delete(w.id)
	if tx.byRef[w.Ref] == w {
		delete(tx.byRef, w.Ref)
	}
	tx.batch.DeleteWorkload(w.id)
	tx.then(func() { tx.controller.forget(w.Ref) })
}

// purgeEnded removes the runs that had ended by the horizon. It returns how many, and when the
// first of the rest ended.
func (e *Engine) purgeEnded(ctx context.Context, id store.WorkloadID, horizon time.Time) (purged int, first time.Time, err error) {
	for {
		runs, err := e.term.LongestEnded(ctx, id, purgeRuns)
		if err != nil || len(runs) == 0 {
			return purged, time.Time{}, err
		}
		var due []string
		for weight := int64(0); len(due) < len(runs) && !runs[len(due)].Since.After(horizon); {
			r := runs[len(due)]
			weight += r.Weight()
			if weight > purgeRows && len(due) > 0 {
				break
			}
			due = append(due, r.ID)
		}
		if len(due) == 0 {
			return purged, runs[0].Since, nil
		}
		n, err := e.purge(ctx, id, due, horizon)
		purged += n
		if err != nil {
			return purged, time.Time{}, err
		}
	}
}

// purge removes runs. It checks the horizon again, because a run may have been retried since it was listed.
func (e *Engine) purge(ctx context.Context, id store.WorkloadID, runs []string, horizon time.Time) (purged int, err error) {
	remove := func(runs []string, upTo int64) (heavy []string, err error) {
		type result struct {
			removed int
			heavy   []string
		}
		got, err := askInBulk(ctx, e, func(tx *txn) (got result, _ error) {
			got.removed, got.heavy = tx.removeRuns(id, runs, horizon, upTo)
			return got, nil
		})
		purged += got.removed
		return got.heavy, err
	}
	heavy, err := remove(runs, purgeRows)
	for _, name := range heavy {
		if err = e.deletePartsInBatches(ctx, store.Key{Workload: id, Run: name}); err == nil {
			_, err = remove([]string{name}, math.MaxInt64)
		}
		if err != nil {
			break
		}
	}
	return purged, err
}

// removeRuns deletes the runs whose Weight is at most upTo. It marks the heavier ones for purging, and returns
// those.
func (tx *txn) removeRuns(id store.WorkloadID, runs []string, horizon time.Time, upTo int64) (removed int, heavy []string) {
	w := tx.workloads[id]
	if w == nil {
		return 0, nil
	}
	tx.lookUpRuns(w, runs)
	for _, name := range runs {
		switch r := tx.recall(tx.use(w), name); {
		case r == nil || !r.State.Ended() || r.Since.After(horizon):
		case r.Weight() > upTo:
			w.MarkForPurge(r)
			tx.batch.ExpireTurn(id, r)
			heavy = append(heavy, name)
		default:
			if !r.Purging {
				tx.batch.ExpireTurn(id, r)
			}
			w.Forget(r)
			key := store.Key{Workload: id, Run: name}
			tx.invalidateStagings(key)
			tx.batch.DeleteRun(key)
			removed++
		}
	}
	return removed, heavy
}

// deletePartsInBatches empties a run that is marked for purging, without making any one transaction large.
func (e *Engine) deletePartsInBatches(ctx context.Context, key store.Key) error {
	for more := true; more; {
		doomed, err := askInBulk(ctx, e, func(tx *txn) (bool, error) {
			var r *state.Run
			if w := tx.workloads[key.Workload]; w != nil {
				r = tx.recall(tx.use(w), key.Run)
			}
			// Another purge may have finished it, and a new run taken its ID.
			if r == nil || !r.Purging {
				return false, nil
			}
			tx.invalidateStagings(key)
			tx.batch.DeleteSomeParts(key, purgeRows)
			return true, nil
		})
		if err != nil || !doomed {
			return err
		}
		if more, err = e.term.HasParts(ctx, key); err != nil {
			return err
		}
	}
	return nil
}
