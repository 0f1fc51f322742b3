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

// upkeep does autovacuum's work without its naps of a minute, which a busy ledger cannot wait out.
// Whatever it fails to do is left to autovacuum.
type upkeep struct {
	// written is the bytes since the last vacuum, and due how many call for the next.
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

// vacuum frees the space of replaced checkpoints, which would grow the tables by gigabytes in a nap.
func (w *writer) vacuum(ctx context.Context) {
	// A vacuum may read every index, so large tables wait for a share of their size.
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
