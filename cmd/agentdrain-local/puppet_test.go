//go:build linux

package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

// puppet is an agent that submits a run for each argument, written ID=HANDLER, and repeats the lines of its stdin.
func puppet(submissions []string) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	a := agentdrain.New()
	// The tool runs until the file $GATE exists.
	a.Handle("tool", func(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
		if len(run.State) > 0 {
			fmt.Println("resumed after the tool")
			return nil, nil
		}
		tool := exec.CommandContext(ctx, "sh", "-c", `echo "tool $$ began"; until [ -e "$GATE" ]; do sleep 0.05; done`)
		tool.Stdout = os.Stdout
		if err := tool.Run(); err != nil {
			return nil, err
		}
		return nil, run.Checkpoint(ctx, []byte("done"))
	})
	stick := func(ctx context.Context) ([]byte, error) {
		fmt.Println("stuck")
		<-ctx.Done()
		return nil, ctx.Err()
	}
	a.Handle("stuck", func(ctx context.Context, _ *agentdrain.Run) ([]byte, error) { return stick(ctx) })
	a.Handle("effect", func(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
		return run.Effect(ctx, "mail", func(ctx context.Context, _ string) ([]byte, error) { return stick(ctx) })
	})
	a.Handle("prompt", func(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
		for fmt.Println("prompt"); ; {
			if err := run.Checkpoint(ctx, nil); err != nil {
				return nil, err
			}
		}
	})
	go func() {
		for _, submission := range submissions {
			id, handler, _ := strings.Cut(submission, "=")
			_, _ = a.Submit(ctx, id, handler, nil)
		}
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			fmt.Printf("read [%s]\n", lines.Text())
		}
	}()
	_ = a.Serve(ctx)
}

func withPuppet(submissions ...string) []string {
	return append([]string{"--", os.Args[0], "as-puppet"}, submissions...)
}

// capture waits for a pattern, and returns what its one group matched.
func (m *machine) capture(output *gbytes.Buffer, pattern string) string {
	m.t.Helper()
	m.Eventually(output.Contents).Should(MatchRegexp(pattern))
	return string(regexp.MustCompile(pattern).FindSubmatch(output.Contents())[1])
}

func (m *machine) capturePID(output *gbytes.Buffer, pattern string) int {
	m.t.Helper()
	pid, err := strconv.Atoi(m.capture(output, pattern))
	m.Expect(err).NotTo(HaveOccurred())
	return pid
}
