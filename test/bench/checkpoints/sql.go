package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
)

func (r *rig) newPool(ctx context.Context, size int) *pgxpool.Pool {
	pool, err := pgxpool.New(ctx, fmt.Sprintf("%s&pool_max_conns=%d", r.postgres.NewDatabase(ctx, r.Scope), size))
	r.Must(err)
	return pool
}

const batchWriters = 2

type write struct {
	id        string
	state     []byte
	committed chan error
}

func startBatchedSQL(ctx context.Context, r *rig) func(string) error {
	pool := r.newPool(ctx, batchWriters)
	r.Cleanup(pool.Close)
	_, err := pool.Exec(ctx, `CREATE TABLE runs (id text PRIMARY KEY, epoch int, seq int, state bytea);
		ALTER TABLE runs ALTER state SET STORAGE PLAIN`)
	r.Must(err)
	queue := make(chan write, *runs)
	for range batchWriters {
		go commitBatches(ctx, pool, queue)
	}
	return func(id string) error {
		if _, err := pool.Exec(ctx, "INSERT INTO runs VALUES ($1, 1, 0)", id); err != nil {
			return err
		}
		committed := make(chan error, 1)
		for state := r.meter.next(id); state != nil; state = r.meter.next(id) {
			queue <- write{id, state, committed}
			select {
			case err := <-committed:
				if err != nil || isBrief(id) {
					return err
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	}
}

// commitBatches writes all that is waiting as one fenced statement.
func commitBatches(ctx context.Context, pool *pgxpool.Pool, queue <-chan write) {
	for {
		var batch []write
		select {
		case first := <-queue:
			batch = append(batch, first)
		case <-ctx.Done():
			return
		}
		for waiting := true; waiting; {
			select {
			case w := <-queue:
				batch = append(batch, w)
			default:
				waiting = false
			}
		}
		ids, states := make([]string, len(batch)), make([][]byte, len(batch))
		for i, w := range batch {
			ids[i], states[i] = w.id, w.state
		}
		_, err := pool.Exec(ctx, `UPDATE runs SET state = w.state, seq = seq + 1
			FROM unnest($1::text[], $2::bytea[]) w(id, state) WHERE runs.id = w.id AND epoch = 1`, ids, states)
		for _, w := range batch {
			w.committed <- err
		}
	}
}
