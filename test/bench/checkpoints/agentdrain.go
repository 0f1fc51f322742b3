package main

import (
	"context"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

func startAgentdrain(ctx context.Context, r *rig, store stack.Store) func(string) error {
	_, sidecar := stack.Start(ctx, r.Scope, store)
	agent := sidecar.Attach(ctx, r.Scope, func(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
		for state := r.meter.next(run.ID); state != nil; state = r.meter.next(run.ID) {
			if err := run.Checkpoint(ctx, state); err != nil {
				return nil, err
			}
		}
		return nil, nil
	})
	return func(id string) error { return agent.Execute(ctx, id) }
}
