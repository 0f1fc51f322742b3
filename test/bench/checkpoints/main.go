// Checkpoints measures durable steps of 4 KiB, in agentdrain and in its peers.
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

	"github.com/agentdrain/agentdrain/internal/testbed"
	"github.com/agentdrain/agentdrain/test/bench/figures"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

// patience ends a sample that is stuck.
const patience = 30 * time.Second

// A subject starts a system. The function that it returns executes one run, which
// stores each state that the meter gives, durably, before it asks for the next.
type subject func(context.Context, *rig) (execute func(id string) error)

var subjects = map[string]subject{
	"agentdrain-sqlite": func(ctx context.Context, r *rig) func(string) error {
		return startAgentdrain(ctx, r, stack.SQLite(r.Scope))
	},
	"agentdrain-postgres": func(ctx context.Context, r *rig) func(string) error {
		return startAgentdrain(ctx, r, r.newDatabase(ctx))
	},
	"dbos":        startDBOS,
	"restate":     startRestate,
	"temporal":    startTemporal,
	"batched-sql": startBatchedSQL,
}

// rig is what a subject is given for one sample.
type rig struct {
	*stack.Scope
	meter    *meter
	postgres *testbed.Postgres
}

var (
	chosen  = flag.String("subjects", "agentdrain-sqlite,agentdrain-postgres,dbos,restate,temporal,batched-sql", "what to measure")
	repeats = flag.Int("repeats", 5, "samples of each figure")
	runs    = flag.Int("runs", 64, "runs at once, for the rate")
	window  = flag.Duration("window", 2*time.Second, "the length of a sample of the rate; one of the latency takes a third of it")
)

func main() {
	flag.Parse()
	if err := compare(strings.Split(*chosen, ",")); err != nil {
		log.Fatal(err)
	}
}

func compare(names []string) error {
	for _, name := range names {
		if subjects[name] == nil {
			return fmt.Errorf("there is no subject %q; choose from %s", name, flag.Lookup("subjects").DefValue)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	suite, failures := &figures.Suite{Name: "checkpoints"}, map[string]error{}
	err := stack.Within(func(s *stack.Scope) {
		postgres := testbed.StartPostgres(s)
		for range *repeats {
			for _, name := range names {
				if s.Must(ctx.Err()); failures[name] == nil {
					failures[name] = stack.Within(func(s *stack.Scope) { sample(ctx, suite, name, &rig{s, new(meter), postgres}) })
				}
			}
		}
	})
	for name, failure := range failures {
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
	}
	return errors.Join(err, suite.Report())
}

func sample(ctx context.Context, suite *figures.Suite, name string, r *rig) {
	ctx, cancel := context.WithTimeout(ctx, patience+2**window)
	defer cancel()
	execute := subjects[name](ctx, r)

	alone, err := r.meter.measure(execute, "alone", 1, *window/3)
	r.Must(err)
	suite.Add("One run's latency, p50 (ms)", name, figures.Median(alone.milliseconds))

	together, err := r.meter.measure(execute, "together", *runs, *window)
	r.Must(err)
	suite.Add(fmt.Sprintf("Checkpoints a second, %d runs", *runs), name, together.steps/window.Seconds())
}
