// Trials strikes agentdrain and its peers with rollouts, drains and crashes on a real cluster. See README.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/agentdrain/agentdrain/test/bench/figures"
	"github.com/agentdrain/agentdrain/test/testbed"
)

// bench is what every trial shares.
type bench struct {
	*testbed.Cluster
	figures figures.Suite
	// server is the address at which pods reach this process's network.
	server   string
	only     *regexp.Regexp
	repeats  int
	all      bool
	patience time.Duration
}

// round is one event, which strikes some hostings side by side.
type round struct {
	event    event
	hostings []string
	// once lists the hostings that join only the first repeat, because a timer or their design puts them far behind.
	once []string
}

func rounds() []round {
	return []round{
		{event: rollout, hostings: []string{agentdrain}},
		{event: rollout, hostings: []string{agentdrain25}},
		{event: rollout, hostings: []string{requeue}},
		{event: rollout, hostings: []string{restateYield}},
		{event: rollout, hostings: []string{temporal}},
		{event: rollout, once: []string{requeue45, restate}},
		{event: drain, hostings: []string{agentdrain, requeue, restateYield}},
		{event: drain, once: []string{temporal, restate}},
		{event: kill, hostings: []string{agentdrain}},
		{event: kill, hostings: []string{restate}},
		{event: kill, once: []string{temporal, requeue}},
		{event: nodeLoss, hostings: []string{agentdrain, temporal, restate}, once: []string{requeue}},
	}
}

func main() {
	b := &bench{figures: figures.Suite{Name: "trials"}, only: regexp.MustCompile("")}
	flag.StringVar(&b.server, "server", "", "the address of the peers' servers; the run script sets it")
	flag.IntVar(&b.repeats, "repeats", 3, "how often to repeat each trial")
	flag.BoolVar(&b.all, "all", false, "repeat the trials that run once by default, too")
	flag.DurationVar(&b.patience, "patience", 20*time.Second, "how long to wait for runs to go on after an event")
	flag.TextVar(b.only, "only", regexp.MustCompile(""), "a `regexp` for the trials to run, such as kill/agentdrain, ^rollout or sidecar")
	flag.Parse()
	if err := b.run(); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.Cluster, err = testbed.Connect(); err != nil {
		return err
	}
	if err := b.Install(ctx); err != nil {
		return err
	}
	var failures []error
	attempt := func(name string, do func(context.Context) error) {
		if ctx.Err() != nil {
			return
		}
		ctx, cancel := context.WithTimeout(ctx, 80*time.Second+b.patience)
		defer cancel()
		log.Print(name)
		if err := do(ctx); err != nil {
			log.Print(err)
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
		}
	}
	if b.only.MatchString("sidecar") {
		attempt("sidecar", b.measureSidecar)
	}
	for repeat := range b.repeats {
		for _, r := range rounds() {
			if names := b.chosen(r, repeat); len(names) > 0 {
				attempt(fmt.Sprint(r.event.name, " ", names), func(ctx context.Context) error { return b.play(ctx, r.event, names) })
			}
		}
	}
	return errors.Join(append(failures, ctx.Err(), b.figures.Report())...)
}

func (b *bench) chosen(r round, repeat int) []string {
	if repeat > 0 && !b.all {
		r.once = nil
	}
	return slices.DeleteFunc(slices.Concat(r.hostings, r.once), func(name string) bool {
		return !b.only.MatchString(r.event.name + "/" + name)
	})
}
