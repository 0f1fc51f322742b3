package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/agentdrain/agentdrain/test/bench/stack"
)

const (
	// warmUps of each operation let a runtime compile it.
	warmUps = 100
	// A crowd is this many runs, each of which makes this many checkpoints.
	crowdRuns, crowdSteps = 64, 50
)

var operations = []struct {
	name, title string
	limit       int
}{
	{"start", "Start", 32 * stack.MiB},
	{"submit", "Submit to first step", 32 * stack.MiB},
	{"checkpoint", "Checkpoint", 32 * stack.MiB},
	{"effect", "Effect", 32 * stack.MiB},
	{"signal", "Signal to wake", 32 * stack.MiB},
	{"emit", "Emit to follow", stack.MiB},
	{"describe", "Describe", 100},
}

func probe(sdk string) func(context.Context, *stack.Scope, stack.Store) {
	return func(ctx context.Context, s *stack.Scope, store stack.Store) {
		timing, subject := startProbe(ctx, s, sdk, store), sdk+" on "+store.Name
		for _, operation := range operations {
			for range warmUps {
				timing(operation.name, stack.Sizes[0].Bytes)
			}
		}
		rate := func() float64 { return crowdRuns * crowdSteps * 1000 / timing("crowd", 4*stack.KiB) }
		// The first crowd is a warm-up.
		rate()
		for range *repeats {
			bySDK.Add(fmt.Sprintf("Checkpoints of 4 KiB a second, %d runs", crowdRuns), subject, typical(rate))
		}
		// Small payloads go first, so that none waits behind the tidying up after a large one.
		for _, size := range stack.Sizes {
			for range *repeats {
				sampleEach(subject, timing, size.Bytes, size.Title)
			}
		}
	}
}

func sampleEach(subject string, timing func(string, int) float64, size int, sizeTitle string) {
	for _, operation := range operations {
		if size <= min(operation.limit, *largest) {
			bySDK.Add(operation.title+", "+sizeTitle+" (ms)", subject, typical(func() float64 { return timing(operation.name, size) }))
		}
	}
}

func startProbe(ctx context.Context, s *stack.Scope, sdk string, store stack.Store) (timing func(operation string, size int) float64) {
	_, sidecar := stack.Start(ctx, s, store)
	command := exec.CommandContext(ctx, "probes/run", sdk, s.TempDir()) //nolint:gosec // One of four names.
	command.Env = append(os.Environ(), "AGENTDRAIN_ADDRESS="+sidecar.Address)
	command.Stderr = os.Stderr
	orders, err := command.StdinPipe()
	s.Must(err)
	output, err := command.StdoutPipe()
	s.Must(err)
	s.Spawn(command)
	answers, serial := bufio.NewReader(output), 0
	return func(operation string, size int) (milliseconds float64) {
		serial++
		_, err := fmt.Fprintln(orders, fmt.Sprint("run-", serial), operation, size, crowdRuns, crowdSteps)
		s.Must(err)
		if _, err := fmt.Fscanln(answers, &milliseconds); err != nil || milliseconds <= 0 {
			s.Fatalf("%s of %d bytes gave no time: %v", operation, size, err)
		}
		return milliseconds
	}
}
