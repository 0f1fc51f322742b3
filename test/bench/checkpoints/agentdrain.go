package main

import (
	"context"
	"strconv"
	"strings"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

func startAgentdrain(ctx context.Context, r *rig, store stack.Store) func(string) error {
	_, sidecar := stack.Start(ctx, r.Scope, store)
	agent := sidecar.Attach(ctx, r.Scope, func(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
		for step := 0; ; step++ {
			state := r.meter.next(run.ID)
			if state == nil {
				return nil, nil
			}
			if err := storeStep(ctx, run, step, state); err != nil || isBrief(run.ID) {
				return nil, err
			}
		}
	})
	return func(id string) error { return agent.Execute(ctx, id) }
}

// withEffects begins the IDs of runs whose steps are effects.
const withEffects = "effects"

func storeStep(ctx context.Context, run *agentdrain.Run, step int, state []byte) error {
	if !strings.HasPrefix(run.ID, withEffects) {
		return run.Checkpoint(ctx, state)
	}
	_, err := run.Effect(ctx, strconv.Itoa(step), func(context.Context, string) ([]byte, error) { return state, nil })
	return err
}
