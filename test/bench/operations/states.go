package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/bench/figures"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

const subject = "agentdrain-sqlite"

// conversation checkpoints a state that only grows. Were each stored whole, the second half would write three times the first.
func conversation(ctx context.Context, s *stack.Scope, k *stack.Stack) {
	const steps, growth = 500, 4 * kib
	s.Must(k.Attach(ctx, func(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
		whole, length := stack.Noise(steps*growth), 0
		for _, half := range []string{"first", "second"} {
			before, err := procField(k.Ledger, "io", "wchar")
			if err != nil {
				return nil, err
			}
			var timings []float64
			for range steps / 2 {
				length += growth
				began := time.Now()
				if err := run.Checkpoint(ctx, whole[:length]); err != nil {
					return nil, err
				}
				timings = append(timings, millisecondsSince(began))
			}
			after, err := procField(k.Ledger, "io", "wchar")
			if err != nil {
				return nil, err
			}
			others.Add("Conversation, "+half+" half: written by the ledger (MiB)", subject, (after-before)/mib)
			others.Add("Conversation, "+half+" half: a checkpoint, p50 (ms)", subject, figures.Median(timings))
		}
		return nil, nil
	})("conversation"))
}

// contention times one run's small checkpoints, alone and then while another run writes the largest ones.
func contention(ctx context.Context, s *stack.Scope, k *stack.Stack) {
	const (
		largeWrites = 6
		// pace keeps a stall from hiding among the many quick checkpoints that would otherwise follow it.
		pace = 5 * time.Millisecond
	)
	var enough atomic.Bool
	largeTitle := fmt.Sprintf("%g MiB", float64(*largest)/mib)
	execute := k.Attach(ctx, func(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
		if run.ID == "large" {
			for range largeWrites {
				if err := run.Checkpoint(ctx, stack.Noise(*largest)); err != nil {
					return nil, err
				}
			}
			return nil, nil
		}
		var timings []float64
		for ticks := time.Tick(pace); len(timings) == 0 || !enough.Load(); <-ticks {
			state, began := stack.Noise(4*kib), time.Now()
			if err := run.Checkpoint(ctx, state); err != nil {
				return nil, err
			}
			timings = append(timings, millisecondsSince(began))
		}
		slices.Sort(timings)
		title := "4 KiB checkpoint " + map[string]string{"alone": "alone", "beside": "beside ones of " + largeTitle}[run.ID]
		others.Add(title+", p50 (ms)", subject, figures.Median(timings))
		others.Add(title+", p99 (ms)", subject, timings[len(timings)*99/100])
		others.Add(title+", worst (ms)", subject, slices.Max(timings))
		return nil, nil
	})
	time.AfterFunc(400*pace, func() { enough.Store(true) })
	s.Must(execute("alone"))

	enough.Store(false)
	large := make(chan error, 1)
	go func() {
		large <- execute("large")
		enough.Store(true)
	}()
	s.Must(execute("beside"))
	s.Must(<-large)
	for i, process := range []*os.Process{k.Sidecar, k.Ledger} {
		peak, err := procField(process, "status", "VmHWM")
		s.Must(err)
		others.Add([]string{"Sidecar", "Ledger"}[i]+"'s peak memory with checkpoints of "+largeTitle+" (MiB)", subject, peak/kib)
	}
}

// procField reads a number from a process's file in /proc.
func procField(process *os.Process, file, field string) (value float64, err error) {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", process.Pid, file))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(content), field+":")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		return 0, fmt.Errorf("reading %s of process %d: %w", field, process.Pid, err)
	}
	return value, nil
}
