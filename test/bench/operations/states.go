package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/bench/figures"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

// conversation checkpoints a state that only grows. Were each moved whole, the second half would take three times the first.
func conversation(ctx context.Context, r rig) {
	const steps, growth = 500, 4 * stack.KiB
	r.Must(r.sidecar.Attach(ctx, r.Scope, func(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
		whole, length := stack.Noise(steps*growth), 0
		for _, half := range []string{"Conversation, first half: ", "Conversation, second half: "} {
			sent, written := countWrites(r.sidecar.Process), countWrites(r.ledger.Process)
			var timings []float64
			for range steps / 2 {
				length += growth
				began := time.Now()
				if err := run.Checkpoint(ctx, whole[:length]); err != nil {
					return nil, err
				}
				timings = append(timings, millisecondsSince(began))
			}
			sentMiB, sentErr := sent()
			writtenMiB, err := written()
			if err := errors.Join(sentErr, err); err != nil {
				return nil, err
			}
			r.record(half+"sent by the sidecar (MiB)", sentMiB)
			r.record(half+"written by the ledger (MiB)", writtenMiB)
			r.record(half+"a checkpoint, p50 (ms)", figures.Median(timings))
		}
		return nil, nil
	}).Execute(ctx, "conversation"))
}

// countWrites begins to count all that a process writes to files and sockets.
func countWrites(process stack.Process) (mibSince func() (float64, error)) {
	before, beforeErr := process.IO()
	return func() (float64, error) {
		after, err := process.IO()
		return float64(after.WChar-before.WChar) / stack.MiB, errors.Join(beforeErr, err)
	}
}

// contention times one run's small checkpoints, alone and then beside the largest checkpoints and inputs.
func contention(ctx context.Context, r rig) {
	const largeWrites = 6
	var (
		enough atomic.Bool
		large  = make(chan []byte, largeWrites)
	)
	agent := r.sidecar.Attach(ctx, r.Scope, func(ctx context.Context, run *agentdrain.Run) (_ []byte, err error) {
		if run.ID == "large" {
			for len(large) > 0 && err == nil {
				err = run.Checkpoint(ctx, <-large)
			}
		} else if len(run.Input) == 0 {
			err = timeSmallCheckpoints(ctx, r, run, &enough)
		}
		return nil, err
	})
	during := func(title string, load func() error) {
		for len(large) < largeWrites {
			large <- stack.Noise(*largest)
		}
		enough.Store(false)
		loaded := make(chan error, 1)
		go func() {
			loaded <- load()
			enough.Store(true)
		}()
		r.Must(agent.Execute(ctx, title))
		r.Must(<-loaded)
		r.record("Sidecar's peak memory, after those "+title+" (MiB)", r.sidecar.PeakMiB(r.Scope))
		r.record("Ledger's peak memory, after those "+title+" (MiB)", r.ledger.PeakMiB(r.Scope))
	}
	size := fmt.Sprintf("%g MiB", float64(*largest)/stack.MiB)
	during("alone", func() error {
		time.Sleep(400 * pace)
		return nil
	})
	during("beside checkpoints of "+size, func() error { return agent.Execute(ctx, "large") })
	during("beside inputs of "+size, func() (err error) {
		for len(large) > 0 && err == nil {
			id := fmt.Sprint("input-", len(large))
			if _, err = agent.Submit(ctx, id, stack.Handler, <-large); err == nil {
				_, err = agent.Result(ctx, id)
			}
		}
		return err
	})
}

// pace keeps a stall from hiding among the many quick checkpoints that would otherwise follow it.
const pace = 5 * time.Millisecond

// timeSmallCheckpoints records its figures under the run's ID.
func timeSmallCheckpoints(ctx context.Context, r rig, run *agentdrain.Run, enough *atomic.Bool) error {
	var timings []float64
	for ticks := time.Tick(pace); len(timings) == 0 || !enough.Load(); <-ticks {
		state, began := stack.Noise(4*stack.KiB), time.Now()
		if err := run.Checkpoint(ctx, state); err != nil {
			return err
		}
		timings = append(timings, millisecondsSince(began))
	}
	slices.Sort(timings)
	title := "4 KiB checkpoints " + run.ID
	r.record(title+", p50 (ms)", figures.Median(timings))
	r.record(title+", p99 (ms)", timings[len(timings)*99/100])
	r.record(title+", worst (ms)", slices.Max(timings))
	return nil
}
