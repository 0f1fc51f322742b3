package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
)

// The lease only says who should be the writer, and the database's clock judges it. What
// keeps a deposed ledger from writing is the term, which each transaction checks.
const (
	leaseLength = 2500 * time.Millisecond
	renewEvery  = 400 * time.Millisecond
	pollEvery   = 100 * time.Millisecond

	expired = `renewed < clock_timestamp() - $2::interval`
)

func (d *Database) awaitLease(ctx context.Context, candidate store.Candidate) error {
	defer candidate.StandBy("")
	// It cannot come from a migration, since only the lease's holder may migrate.
	create, cancel := context.WithTimeout(ctx, leaseLength)
	defer cancel()
	_, err := d.writers.Exec(create, `CREATE TABLE IF NOT EXISTS leader (
		one BOOLEAN PRIMARY KEY DEFAULT true, holder TEXT NOT NULL, address TEXT NOT NULL, renewed TIMESTAMPTZ NOT NULL)`)
	for taken := false; err == nil; {
		if taken, err = d.tryLease(ctx, candidate); taken {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollEvery):
		}
	}
	return err
}

func (d *Database) tryLease(ctx context.Context, candidate store.Candidate) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, leaseLength)
	defer cancel()
	var leader string
	err := d.writers.QueryRow(ctx, `SELECT address FROM leader WHERE holder <> $1 AND NOT `+expired, d.holder, leaseLength).Scan(&leader)
	candidate.StandBy(leader)
	if !errors.Is(err, pgx.ErrNoRows) {
		return false, err
	}
	taken, err := d.writers.Exec(ctx, `INSERT INTO leader (holder, address, renewed) VALUES ($1, $3, clock_timestamp())
		ON CONFLICT (one) DO UPDATE SET holder = excluded.holder, address = excluded.address, renewed = excluded.renewed
		WHERE leader.holder = $1 OR leader.`+expired, d.holder, leaseLength, candidate.Address)
	return taken.RowsAffected() == 1, err
}

type writer struct {
	*Database
	stop   context.CancelFunc
	lost   chan struct{}
	upkeep upkeep
}

func (d *Database) holdLease() *writer {
	ctx, stop := context.WithCancel(context.Background())
	w := &writer{Database: d, stop: stop, lost: make(chan struct{}), upkeep: upkeep{wake: make(chan struct{})}}
	go w.keepUp(ctx)
	go func() {
		defer close(w.lost)
		for ticker := time.Tick(renewEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticker:
			}
			if !w.renew() {
				return
			}
		}
	}()
	return w
}

func (w *writer) renew() bool {
	ctx, cancel := context.WithTimeout(context.Background(), leaseLength)
	defer cancel()
	renewed, _ := w.writers.Exec(ctx, `UPDATE leader SET renewed = clock_timestamp() WHERE holder = $1`, w.holder)
	return renewed.RowsAffected() == 1
}

func (w *writer) Lost() <-chan struct{} { return w.lost }

// Close gives the lease up, so that a standby need not wait it out. If that fails, it expires.
func (w *writer) Close() error {
	w.stop()
	<-w.lost
	ctx, cancel := context.WithTimeout(context.Background(), renewEvery)
	defer cancel()
	_, _ = w.writers.Exec(ctx, `DELETE FROM leader WHERE holder = $1`, w.holder)
	return nil
}
