package engine

import (
	"cmp"
	"context"
	"math"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

// Filter picks a page of runs, the newest first.
type Filter struct {
	// States is empty for every state, and Key for every thread.
	States []run.State
	Key    string
	// Continue comes from the page before, and is zero for the first.
	Continue int64
	Limit    int
}

// List returns a page of runs, and the Filter.Continue of the next page, or zero if this is the last.
func (a Access) List(ctx context.Context, filter Filter) (page []run.Info, next int64, err error) {
	query := store.Filter{States: filter.States, Key: filter.Key, Before: cmp.Or(filter.Continue, math.MaxInt64), Limit: filter.Limit + 1}
	if len(query.States) == 0 {
		query.States = run.States
	}
	runs, err := a.engine.term.Runs(ctx, a.who.workload, query)
	if err != nil {
		return nil, 0, err
	}
	if len(runs) > filter.Limit {
		runs = runs[:filter.Limit]
		next = runs[len(runs)-1].Created.UnixMicro()
	}
	page, err = a.engine.infosOf(ctx, a.who.workload, runs...)
	return page, next, err
}

// History lists a run's latest changes of state and owner, the oldest first.
func (a Access) History(ctx context.Context, id string) ([]run.Transition, error) {
	if _, err := a.engine.describe(ctx, a.who.key(id), 0); err != nil {
		return nil, err
	}
	history, err := a.engine.term.History(ctx, a.who.key(id))
	return append([]run.Transition{}, history...), err
}

// Drains lists the latest drain records, the newest first.
func (a Access) Drains(ctx context.Context, limit int) ([]*run.DrainRecord, error) {
	drains, err := a.engine.term.Drains(ctx, a.who.workload, limit)
	return append([]*run.DrainRecord{}, drains...), err
}

// View is the account that the controller gets.
func (a Access) View(ctx context.Context) (run.View, error) {
	return withWorkload(ctx, a, func(tx *txn, w *workload) (run.View, error) { return w.View(tx.now), nil })
}
