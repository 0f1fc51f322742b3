// Checkpoints measures durable steps of 4 KiB, in agentdrain and in its peers.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentdrain/agentdrain/test/bench/figures"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

// patience ends a sample that is stuck.
const patience = 30 * time.Second

// A subject starts a system. The function that it returns executes one run, which
// stores each state that the meter gives, durably, before it asks for the next.
type subject func(context.Context, *rig) (execute func(id string) error)

var subjects = map[string]subject{
	"agentdrain-sqlite":   func(ctx context.Context, r *rig) func(string) error { return startAgentdrain(ctx, r, r.sqlite) },
	"agentdrain-postgres": func(ctx context.Context, r *rig) func(string) error { return startAgentdrain(ctx, r, r.postgres) },
	"dbos":                startDBOS,
	"restate":             startRestate,
	"temporal":            startTemporal,
	"batched-sql":         startBatchedSQL,
}

// rig is what a subject is given for one sample.
type rig struct {
	*stack.Scope
	meter            *meter
	sqlite, postgres stack.Store
}

var (
	chosen  = flag.String("subjects", "agentdrain-sqlite,agentdrain-postgres,dbos,restate,temporal,batched-sql", "what to measure")
	repeats = flag.Int("repeats", 5, "samples of each figure")
	runs    = flag.Int("runs", 64, "runs at once, for the rate")
	window  = flag.Duration("window", 2*time.Second, "the length of a sample of the rate; one of the latency takes a third of it")

	suite = &figures.Suite{Name: "checkpoints"}
)

func main() {
	flag.Parse()
	stack.Main(compare, suite)
}

func compare(ctx context.Context, s *stack.Scope) {
	names := strings.Split(*chosen, ",")
	for _, name := range names {
		if subjects[name] == nil {
			s.Fatalf("there is no subject %q; choose from %s", name, flag.Lookup("subjects").DefValue)
		}
	}
	if *repeats < 1 {
		s.Fatalf("-repeats must be positive")
	}
	stores := stack.OpenStores(s, "sqlite,postgres")
	for range *repeats {
		names = slices.DeleteFunc(names, func(name string) (failed bool) {
			return !s.Try(ctx, name, patience+4**window, func(ctx context.Context, s *stack.Scope) {
				sample(ctx, name, &rig{s, new(meter), stores[0], stores[1]})
			})
		})
	}
	compareWithBest(names, latency, "Latency", -1)
	compareWithBest(names, rate("Checkpoints"), "Checkpoints a second", 1)
	compareWithBest(names, rate(briefRuns), briefRuns+" a second", 1)
}

// compareWithBest divides agentdrain's medians by the best peer's. The sign says whether more is better.
func compareWithBest(names []string, measure, title string, sign float64) {
	peers := slices.DeleteFunc([]string{"dbos", "restate", "temporal"}, func(name string) bool { return !slices.Contains(names, name) })
	if len(peers) == 0 {
		return
	}
	median := func(name string) float64 { return figures.Median(suite.Samples(measure, name)) }
	best := slices.MaxFunc(peers, func(a, b string) int { return cmp.Compare(sign*median(a), sign*median(b)) })
	for _, name := range names {
		if strings.HasPrefix(name, "agentdrain") {
			suite.Add(fmt.Sprintf("%s, as a multiple of the best peer's (%s)", title, best), name, median(name)/median(best))
		}
	}
}

const (
	latency   = "One run's latency, p50 (ms)"
	briefRuns = "Runs of one step"
)

func rate(of string) string { return fmt.Sprintf("%s a second, %d at once", of, *runs) }

func sample(ctx context.Context, name string, r *rig) {
	execute := subjects[name](ctx, r)

	alone, err := r.meter.measure(execute, "alone", 1, *window/3)
	r.Must(err)
	suite.Add(latency, name, figures.Median(alone.milliseconds))

	measureRate := func(of, prefix string, execute func(string) error) {
		together, err := r.meter.measure(execute, prefix, *runs, *window)
		r.Must(err)
		suite.Add(rate(of), name, together.steps/window.Seconds())
	}
	measureRate("Checkpoints", "together", execute)
	measureRate(briefRuns, "caller", r.meter.inBriefRuns(execute))
	if strings.HasPrefix(name, "agentdrain") {
		measureRate("Effects", withEffects, execute)
	}
}
