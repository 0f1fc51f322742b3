// Scale measures a ledger and a controller at one size, and then at ten times that size.
package main

import (
	"context"
	"flag"
	"fmt"
	"time"

	"github.com/agentdrain/agentdrain/test/bench/figures"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

const (
	// rounds is how often each timing is taken at one size.
	rounds = 3
	// patience bounds one subject at one size.
	patience = 3 * time.Minute
)

// recorder takes a sample of a measure, at the size in hand.
type recorder func(measure string, value float64)

// A measurement is of a ledger or a controller, at a size and on an empty database.
type measurement func(ctx context.Context, s *stack.Scope, database string, size int, record recorder)

func main() {
	pods := flag.Int("pods", 100, "the ledger's smaller size, with 100 live runs on each pod; 0 skips the ledger")
	workloads := flag.Int("workloads", 50, "the controller's smaller size; 0 skips the controller")
	repeats := flag.Int("repeats", 1, "how many times to do it all")
	names := flag.String("store", "sqlite,postgres", "the ledger's stores; the controller is measured with the first")
	flag.Parse()
	ledgers, controllers := &figures.Suite{Name: "scale"}, &figures.Suite{Name: "scale-controller"}
	stack.Main(func(ctx context.Context, s *stack.Scope) {
		stores := stack.OpenStores(s, *names)
		for range *repeats {
			for _, store := range stores {
				atBothSizes(ctx, s, ledgers, store, *pods, measureLedger)
			}
			atBothSizes(ctx, s, controllers, stores[0], *workloads, measureController)
		}
	}, ledgers, controllers)
}

func atBothSizes(ctx context.Context, s *stack.Scope, suite *figures.Suite, store stack.Store, size int, measure measurement) {
	if size <= 0 {
		return
	}
	for _, times := range []int{1, 10} {
		subject := fmt.Sprintf("%s, %dx", store.Name, times)
		s.Try(ctx, suite.Name+" on "+subject, patience, func(ctx context.Context, s *stack.Scope) {
			measure(ctx, s, store.NewDatabase(ctx, s), size*times, func(measure string, value float64) { suite.Add(measure, subject, value) })
		})
	}
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

// cpuDuring is the processor time that a process uses while something is done.
func cpuDuring(s *stack.Scope, process stack.Process, do func()) time.Duration {
	before, err := process.Stat()
	s.Must(err)
	do()
	after, err := process.Stat()
	s.Must(err)
	return time.Duration((after.CPUTime() - before.CPUTime()) * float64(time.Second))
}
