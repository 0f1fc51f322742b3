package main

import (
	"context"
	"os"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// onTemporal makes a workflow of each run, and an activity of each step.
func onTemporal(steps int) hosting {
	queue := os.Getenv("QUEUE")
	server := must(client.Dial(client.Options{HostPort: os.Getenv("SERVER") + ":7233"}))
	w := worker.New(server, queue, worker.Options{
		WorkerStopTimeout: 20 * time.Second,
		// A workflow waits this long for the worker that has cached it. The default is 5 s.
		StickyScheduleToStartTimeout: time.Second,
	})
	w.RegisterWorkflow(count)
	w.RegisterActivity(step)
	check(w.Start())
	return hosting{stop: w.Stop, start: func(ctx context.Context, id string) error {
		options := client.StartWorkflowOptions{TaskQueue: queue, WorkflowTaskTimeout: 2 * time.Second}
		_, err := server.ExecuteWorkflow(ctx, options, count, id, steps)
		return err
	}}
}

func count(ctx workflow.Context, id string, steps int) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: 2 * time.Minute,
		// A step ends before its first heartbeat is due.
		HeartbeatTimeout: 5 * time.Second,
		RetryPolicy:      &temporal.RetryPolicy{InitialInterval: 10 * time.Millisecond},
	})
	for n := range steps {
		if err := workflow.ExecuteActivity(ctx, step, id, n).Get(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}
