package postgres

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	// leastGarbage is the least that is written between two vacuums.
	leastGarbage = 8 << 20
	analyzeEvery = 250 * time.Millisecond
)

// upkeep vacuums and analyzes the ledger's tables. Autovacuum sleeps for a minute between rounds, which is too
// long for a busy ledger. It still does whatever fails here.
type upkeep struct {
	// written counts the bytes since the last vacuum. The next one begins when it reaches due.
	written, due atomic.Int64
	committed    atomic.Bool
	wake         chan struct{}
}

func (u *upkeep) wrote(bytes int64) {
	u.committed.Store(true)
	if u.written.Add(bytes) >= max(leastGarbage, u.due.Load()) {
		select {
		case u.wake <- struct{}{}:
		default:
		}
	}
}

func (w *writer) keepUp(ctx context.Context) {
	for ticker := time.Tick(analyzeEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-w.upkeep.wake:
			w.vacuum(ctx)
		case <-ticker:
			if w.upkeep.committed.Swap(false) {
				w.analyze(ctx)
			}
		}
	}
}

// vacuum frees the space of replaced checkpoints. Between two rounds of autovacuum, they could grow the tables by
// gigabytes.
func (w *writer) vacuum(ctx context.Context) {
	// A vacuum may read every index, so the larger the tables are, the more must be written before the next.
	var size int64
	_ = w.writers.QueryRow(ctx, `SELECT pg_table_size('payloads') + pg_table_size('chunks')`).Scan(&size)
	if w.upkeep.due.Store(size / 5); w.upkeep.written.Load() >= size/5 {
		w.upkeep.written.Store(0)
		_, _ = w.writers.Exec(ctx, `VACUUM (SKIP_LOCKED, TRUNCATE false) payloads, chunks`)
	}
}

// analyze renews the statistics of tables that have doubled. A plan that was made for a few rows
// reads them all, and the server keeps it however many there come to be.
func (w *writer) analyze(ctx context.Context) {
	var outgrown string
	err := w.writers.QueryRow(ctx, `SELECT coalesce(string_agg(oid::regclass::text, ', '), '') FROM pg_class
		WHERE oid IN (`+ourTables+`) AND pg_stat_get_live_tuples(oid) > 2 * reltuples + 200`).Scan(&outgrown)
	if err == nil && outgrown != "" {
		_, _ = w.writers.Exec(ctx, `ANALYZE (SKIP_LOCKED) `+outgrown)
	}
}
