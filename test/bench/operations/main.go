// Operations times each operation through each SDK, and what large states cost.
package main

import (
	"context"
	"flag"
	"strings"
	"time"

	"github.com/agentdrain/agentdrain/test/bench/figures"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

// patience ends a part that is stuck.
const patience = 3 * time.Minute

var (
	chosen  = flag.String("parts", "go,python,typescript,java,list,conversation,contention", "what to measure")
	stores  = flag.String("store", "sqlite,postgres", "the ledger's stores; the SDKs other than Go are measured on the first")
	repeats = flag.Int("repeats", 3, "samples of each figure")
	window  = flag.Duration("window", 150*time.Millisecond, "how long one operation is repeated for a sample")
	largest = flag.Int("largest", 32*stack.MiB, "the largest payload, in bytes")

	bySDK  = &figures.Suite{Name: "operations"}
	others = &figures.Suite{Name: "states"}
)

type part struct {
	measure    func(context.Context, *stack.Scope, stack.Store)
	everyStore bool
}

var parts = map[string]part{
	"go": {probe("go"), true}, "python": {probe("python"), false}, "typescript": {probe("typescript"), false}, "java": {probe("java"), false},
	"list": repeated(list), "conversation": repeated(conversation), "contention": repeated(contention),
}

func main() {
	flag.Parse()
	stack.Main(measure, bySDK, others)
}

func measure(ctx context.Context, s *stack.Scope) {
	names := strings.Split(*chosen, ",")
	for _, name := range names {
		if parts[name].measure == nil {
			s.Fatalf("there is no part %q; choose from %s", name, flag.Lookup("parts").DefValue)
		}
	}
	for i, store := range stack.OpenStores(s, *stores) {
		for _, name := range names {
			if p := parts[name]; i == 0 || p.everyStore {
				s.Try(ctx, name+" on "+store.Name, patience, func(ctx context.Context, s *stack.Scope) { p.measure(ctx, s, store) })
			}
		}
	}
}

// rig is a new ledger and sidecar, for one sample.
type rig struct {
	*stack.Scope
	store   string
	ledger  *stack.Ledger
	sidecar stack.Sidecar
}

func (r rig) record(measure string, value float64) { others.Add(measure, r.store, value) }

func repeated(sample func(context.Context, rig)) part {
	return part{everyStore: true, measure: func(ctx context.Context, s *stack.Scope, store stack.Store) {
		for range *repeats {
			s.Must(stack.Within(ctx, func(ctx context.Context, s *stack.Scope) {
				ledger, sidecar := stack.Start(ctx, s, store)
				sample(ctx, rig{s, store.Name, ledger, sidecar})
			}))
		}
	}}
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
