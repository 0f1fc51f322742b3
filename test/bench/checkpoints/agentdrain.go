package main

import (
	"context"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

func startAgentdrain(ctx context.Context, r *rig, database string) func(string) error {
	return stack.Start(ctx, r.Scope, database).Attach(ctx, func(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
		for state := r.meter.next(run.ID); state != nil; state = r.meter.next(run.ID) {
			if err := run.Checkpoint(ctx, state); err != nil {
				return nil, err
			}
		}
		return nil, nil
	})
}
