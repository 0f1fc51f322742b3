package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

const (
	steps     = 6
	stepTime  = 400 * time.Millisecond
	stateSize = 4 * stack.KiB
	// runLimit makes a stuck run a failure.
	runLimit = time.Minute
)

// work keeps its count of steps in the first byte of its state.
func work(ctx context.Context, r *agentdrain.Run) ([]byte, error) {
	state := make([]byte, stateSize)
	for copy(state, r.State); state[0] < steps; {
		time.Sleep(stepTime)
		_, _ = rand.Read(state[1:])
		if err := r.Emit(ctx, state[:100]); err != nil {
			return nil, err
		}
		if state[0]%3 == 0 {
			call := func(_ context.Context, key string) ([]byte, error) { return []byte(key), nil }
			if _, err := r.Effect(ctx, fmt.Sprint("call-", state[0]), call, agentdrain.Idempotent()); err != nil {
				return nil, err
			}
		}
		state[0]++
		if err := r.Checkpoint(ctx, state); err != nil {
			return nil, err
		}
	}
	return state, nil
}

func (w *world) submit(ctx context.Context, workload string) {
	for ticker := time.Tick(time.Second / time.Duration(*rate)); ; {
		select {
		case <-ticker:
			w.spawn(func(ctx context.Context, s *stack.Scope) { s.Must(w.seeThrough(ctx, workload, rand.Text())) })
		case <-ctx.Done():
			return
		}
	}
}

// seeThrough checks that a run succeeds. Like a client behind a Service, it turns to another pod when its own has gone.
func (w *world) seeThrough(ctx context.Context, workload, id string) error {
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	for {
		p := w.newest[workload].Load()
		info, err := follow(ctx, p.agent, id)
		select {
		case <-p.agent.Draining():
			if err != nil && ctx.Err() == nil {
				continue
			}
		default:
		}
		if err != nil {
			return fmt.Errorf("run %s of %s: %w", id, workload, err)
		}
		if info.State != agentdrain.Succeeded {
			return fmt.Errorf("run %s of %s is %s: %s", id, workload, info.State, info.Cause)
		}
		w.succeeded.Add(1)
		w.handoffs.Add(int64(info.Handoffs))
		w.repeated.Add(int64(info.Repeated))
		return nil
	}
}

// follow submits a run, unless it exists, and reads its stream to the end.
func follow(ctx context.Context, agent stack.Agent, id string) (info agentdrain.Info, err error) {
	if _, err := agent.Submit(ctx, id, stack.Handler, []byte(id)); err != nil {
		return info, err
	}
	var last agentdrain.Event
	for last, err = range agent.Follow(ctx, id, "") {
		if err != nil {
			return info, err
		}
	}
	err = json.Unmarshal(last.Data, &info)
	return info, err
}
