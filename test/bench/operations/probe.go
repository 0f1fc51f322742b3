package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/agentdrain/agentdrain/test/bench/stack"
)

// warmUps of each operation let a runtime compile it.
const warmUps = 100

var (
	operations = []struct {
		name, title string
		limit       int
	}{
		{"start", "Start", 32 * mib},
		{"submit", "Submit to first step", 32 * mib},
		{"checkpoint", "Checkpoint", 32 * mib},
		{"effect", "Effect", 32 * mib},
		{"signal", "Signal to wake", 32 * mib},
		{"emit", "Emit to follow", mib},
	}
	sizes = []struct {
		bytes int
		title string
	}{{100, "100 B"}, {4 * kib, "4 KiB"}, {mib, "1 MiB"}, {32 * mib, "32 MiB"}}
)

func probe(sdk string) func(context.Context) error {
	return func(ctx context.Context) error {
		return stack.Within(func(s *stack.Scope) {
			timing := startProbe(ctx, s, sdk)
			for _, operation := range operations {
				for range warmUps {
					timing(operation.name, sizes[0].bytes)
				}
			}
			// Small payloads go first, so that none waits behind the tidying up after a large one.
			for _, size := range sizes {
				for range *repeats {
					sampleEach(sdk, timing, size.bytes, size.title)
				}
			}
		})
	}
}

func sampleEach(sdk string, timing func(string, int) float64, size int, sizeTitle string) {
	for _, operation := range operations {
		if size <= min(operation.limit, *largest) {
			bySDK.Add(operation.title+", "+sizeTitle+" (ms)", sdk, typical(func() float64 { return timing(operation.name, size) }))
		}
	}
}

func startProbe(ctx context.Context, s *stack.Scope, sdk string) (timing func(operation string, size int) float64) {
	command := exec.CommandContext(ctx, "probes/run", sdk, s.TempDir()) //nolint:gosec // One of four names.
	command.Env = append(os.Environ(), "AGENTDRAIN_ADDRESS="+stack.Start(ctx, s, stack.SQLite(s)).Address)
	command.Stderr = os.Stderr
	orders, err := command.StdinPipe()
	s.Must(err)
	output, err := command.StdoutPipe()
	s.Must(err)
	s.Spawn(command)
	answers, serial := bufio.NewReader(output), 0
	return func(operation string, size int) (milliseconds float64) {
		serial++
		_, err := fmt.Fprintln(orders, fmt.Sprint("run-", serial), operation, size)
		s.Must(err)
		if _, err := fmt.Fscanln(answers, &milliseconds); err != nil || milliseconds <= 0 {
			s.Fatalf("%s of %d bytes gave no time: %v", operation, size, err)
		}
		return milliseconds
	}
}
