package main

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// requeue keeps runs in memory. Once it has drained for so long, each run goes into a table that every pod polls.
func requeue(terminating context.Context, steps int, drain time.Duration) hosting {
	ctx, queue := context.WithoutCancel(terminating), os.Getenv("QUEUE")
	db := must(pgxpool.New(ctx, "postgres://postgres@"+os.Getenv("SERVER")+"/postgres"))
	var (
		busy     sync.WaitGroup
		yielding atomic.Bool
	)
	resume := func(id string, next int) {
		busy.Go(func() {
			for ; next < steps; next++ {
				if yielding.Load() {
					must(db.Exec(ctx, "insert into requeued values ($1, $2, $3)", queue, id, next))
					return
				}
				check(step(ctx, id, next))
			}
		})
	}
	busy.Go(func() {
		for ; terminating.Err() == nil; time.Sleep(time.Second) {
			var (
				id   string
				next int
			)
			rows := must(db.Query(ctx, "delete from requeued where queue = $1 returning id, next", queue))
			must(pgx.ForEachRow(rows, []any{&id, &next}, func() error { resume(id, next); return nil }))
		}
	})
	return hosting{
		start: func(_ context.Context, id string) error { resume(id, 0); return nil },
		stop: func() {
			time.AfterFunc(drain, func() { yielding.Store(true) })
			busy.Wait()
		},
	}
}
