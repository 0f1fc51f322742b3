package main

import (
	"context"
	"net"
	"os"
	"os/exec"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/agentdrain/agentdrain/test/testbed"
)

func startTemporal(ctx context.Context, r *rig) func(string) error {
	const queue, pollers = "bench", 8
	address := r.FreeAddress()
	host, port, err := net.SplitHostPort(address)
	r.Must(err)
	command := exec.CommandContext(ctx, "temporal", "server", "start-dev", "--headless", "--ip", host, "--port", port, //nolint:gosec // A free port.
		"--db-filename", "temporal.db", "--log-level", "error", "--dynamic-config-value", "system.enableActivityEagerExecution=true")
	command.Dir, command.Env = r.TempDir(), append(os.Environ(), "TEMPORAL_VERSION_CHECK_DISABLED=1")
	r.Spawn(command)

	var temporal client.Client
	testbed.Await(r, "Temporal to start", func() bool {
		r.Must(ctx.Err())
		temporal, err = client.DialContext(ctx, client.Options{HostPort: address, Logger: testbed.Log()})
		return err == nil
	})
	r.Cleanup(temporal.Close)
	w := worker.New(temporal, queue, worker.Options{MaxConcurrentWorkflowTaskPollers: pollers, MaxConcurrentActivityTaskPollers: pollers})
	w.RegisterWorkflow(temporalWork)
	w.RegisterActivityWithOptions(func(_ context.Context, id string) ([]byte, error) { return r.meter.next(id), nil }, activity.RegisterOptions{Name: "step"})
	r.Must(w.Start())
	r.Cleanup(w.Stop)
	return func(id string) error {
		execution, err := temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: queue}, temporalWork, id)
		if err != nil {
			return err
		}
		return execution.Get(ctx, nil)
	}
}

func temporalWork(ctx workflow.Context, id string) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Minute})
	for {
		var state []byte
		if err := workflow.ExecuteActivity(ctx, "step", id).Get(ctx, &state); err != nil || len(state) == 0 || isBrief(id) {
			return err
		}
	}
}
