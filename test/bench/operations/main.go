// Operations times each operation through each SDK, and what large states cost.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/agentdrain/agentdrain/test/bench/figures"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	// patience ends a part that is stuck.
	patience = 3 * time.Minute
)

var (
	chosen  = flag.String("parts", "go,python,typescript,java,list,conversation,contention", "what to measure")
	repeats = flag.Int("repeats", 3, "samples of each figure")
	window  = flag.Duration("window", 150*time.Millisecond, "how long one operation is repeated for a sample")
	largest = flag.Int("largest", 32*mib, "the largest payload, in bytes")

	bySDK  = &figures.Suite{Name: "operations"}
	others = &figures.Suite{Name: "states"}
)

var parts = map[string]func(context.Context) error{
	"go": probe("go"), "python": probe("python"), "typescript": probe("typescript"), "java": probe("java"),
	"list": repeated(list), "conversation": repeated(conversation), "contention": repeated(contention),
}

func main() {
	flag.Parse()
	if err := measure(strings.Split(*chosen, ",")); err != nil {
		log.Fatal(err)
	}
}

func measure(names []string) (err error) {
	for _, name := range names {
		if parts[name] == nil {
			return fmt.Errorf("there is no part %q; choose from %s", name, flag.Lookup("parts").DefValue)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	for _, name := range names {
		limited, cancel := context.WithTimeout(ctx, patience)
		if failure := parts[name](limited); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
		cancel()
	}
	return errors.Join(err, bySDK.Report(), others.Report())
}

// repeated gives each sample a new ledger and sidecar.
func repeated(sample func(context.Context, *stack.Scope, *stack.Stack)) func(context.Context) error {
	return func(ctx context.Context) (err error) {
		for n := 0; n < *repeats && err == nil; n++ {
			err = stack.Within(func(s *stack.Scope) { sample(ctx, s, stack.Start(ctx, s, stack.SQLite(s))) })
		}
		return err
	}
}

// typical is the median of as many timings as fit in the window, and of at least one.
func typical(timing func() float64) float64 {
	var timings []float64
	for began := time.Now(); len(timings) == 0 || time.Since(began) < *window; {
		timings = append(timings, timing())
	}
	return figures.Median(timings)
}

func millisecondsSince(began time.Time) float64 { return time.Since(began).Seconds() * 1000 }
