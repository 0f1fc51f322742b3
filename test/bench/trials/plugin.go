package main

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"time"

	"github.com/agentdrain/agentdrain/test/bench/stack"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

const storedRuns = 1000

// plugin times kubectl's commands on one workload.
type plugin struct {
	*stack.Scope
	namespace, workload string
	record              func(title string, took time.Duration)
}

func (b *bench) measurePlugin(ctx context.Context) error {
	return stack.Within(ctx, func(ctx context.Context, s *stack.Scope) {
		box, err := b.NewSandbox(ctx, "plugin")
		s.Must(err)
		s.Cleanup(func() { _ = discard(ctx, box) })
		workload, err := box.Workload(testcluster.Replicas(1), testcluster.Steps(0))
		s.Must(err)
		s.Must(box.Create(ctx, workload))
		pods, err := box.AwaitPods(ctx, 1)
		s.Must(err)
		ids, err := box.StartRuns(ctx, storedRuns, pods...)
		s.Must(err)

		// The first commands create the ServiceAccounts.
		p := plugin{s, box.Namespace, workload.Name, func(string, time.Duration) {}}
		p.timeLooks(ctx, ids[0])
		p.record = func(title string, took time.Duration) {
			b.pluginFigures.Add(title+", ms", agentdrain, milliseconds(took))
		}
		for range b.repeats {
			p.timeLooks(ctx, ids[0])
		}
		for _, size := range stack.Sizes {
			for i := range b.repeats {
				p.timePayloads(ctx, fmt.Sprint("payload-", size.Bytes, "-", i), size.Bytes, size.Title)
			}
		}
	})
}

func (p plugin) timeLooks(ctx context.Context, run string) {
	p.kubectl(ctx, "kubectl get, for comparison", nil, "get", "agentworkload", p.workload)
	p.kubectl(ctx, "version, which calls no server", nil, "agentdrain", "version")
	p.verb(ctx, "status", nil, "status")
	p.verb(ctx, "describe", nil, "describe", run)
	p.verb(ctx, "read a small result", nil, "read", run, "result")
	p.verb(ctx, fmt.Sprint("runs, a page of ", storedRuns), nil, "runs")
	if rows := bytes.Count(p.verb(ctx, fmt.Sprint("runs, all ", storedRuns), nil, "runs", "--limit", "0"), []byte("\n")) - 1; rows != storedRuns {
		p.Fatalf("the plugin listed %d runs of %d", rows, storedRuns)
	}
}

// timePayloads names a handler that no pod has, so that no agent reads a payload while the next verb is timed.
func (p plugin) timePayloads(ctx context.Context, run string, size int, title string) {
	input := stack.Noise(size)
	p.verb(ctx, "submit, "+title, input, "submit", run, "--handler", "nobody", "-f", "-")
	p.verb(ctx, "signal, "+title, stack.Noise(size), "signal", run, "wake", "-f", "-")
	if !bytes.Equal(p.verb(ctx, "read, "+title, nil, "read", run, "input"), input) {
		p.Fatalf("an input of %s was not read back as it was sent", title)
	}
}

func (p plugin) verb(ctx context.Context, title string, input []byte, verb string, args ...string) []byte {
	return p.kubectl(ctx, title, input, append([]string{"agentdrain", verb, p.workload}, args...)...)
}

func (p plugin) kubectl(ctx context.Context, title string, input []byte, args ...string) []byte {
	command := exec.CommandContext(ctx, "kubectl", append(args, "-n", p.namespace)...) //nolint:gosec // The commands above.
	var output, complaints bytes.Buffer
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(input), &output, &complaints
	began := time.Now()
	if err := command.Run(); err != nil {
		p.Fatalf("kubectl %v: %w: %s", args, err, &complaints)
	}
	p.record(title, time.Since(began))
	return output.Bytes()
}
