package postgres

import (
	"context"
	"sync/atomic"
)

// leastGarbage is the least that is written between two vacuums.
const leastGarbage = 8 << 20

// vacuumer frees the space of replaced checkpoints by autovacuum's rule, but without its naps:
// in one of those, a busy ledger would grow the tables by gigabytes.
type vacuumer struct {
	written, due atomic.Int64
	wake         chan struct{}
}

func (v *vacuumer) wrote(bytes int64) {
	if v.written.Add(bytes) >= max(leastGarbage, v.due.Load()) {
		select {
		case v.wake <- struct{}{}:
		default:
		}
	}
}

// vacuum leaves to autovacuum whatever it fails to do.
func (w *writer) vacuum(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.vacuumer.wake:
		}
		// A vacuum may read every index, so large tables wait for a share of their size.
		var size int64
		_ = w.writers.QueryRow(ctx, `SELECT pg_table_size('payloads') + pg_table_size('chunks')`).Scan(&size)
		if w.vacuumer.due.Store(size / 5); w.vacuumer.written.Load() >= size/5 {
			w.vacuumer.written.Store(0)
			_, _ = w.writers.Exec(ctx, `VACUUM (SKIP_LOCKED, TRUNCATE false) payloads, chunks`)
		}
	}
}
