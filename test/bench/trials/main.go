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
	"sync"
	"syscall"
	"time"

	"github.com/agentdrain/agentdrain/test/bench/figures"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

// bench is what every trial shares.
type bench struct {
	*testcluster.Cluster
	figures, pluginFigures figures.Suite
	// server is the address at which pods reach this process's network.
	server   string
	only     *regexp.Regexp
	repeats  int
	patience time.Duration

	mu       sync.Mutex
	failures error
}

// round is one event, which strikes some hostings side by side.
type round struct {
	event    event
	hostings []string
	// idle says that the hostings only wait out a timer after the event, so the next round need not wait for them.
	idle bool
}

// podChurn is how long the nodes stay busy with new containers after an event.
const podChurn = 5 * time.Second

func rounds() []round {
	return []round{
		{event: rollout, hostings: []string{agentdrain}},
		{event: rollout, hostings: []string{agentdrain25}},
		{event: rollout, hostings: []string{requeue}},
		{event: rollout, hostings: []string{restateYield}},
		{event: rollout, hostings: []string{temporal}},
		{event: drain, hostings: []string{agentdrain, requeue, restateYield}},
		{event: drain, hostings: []string{temporal, restate}},
		{event: kill, hostings: []string{agentdrain}},
		{event: kill, hostings: []string{restate}},
		{event: nodeLoss, hostings: []string{agentdrain, temporal, restate, requeue}},
		// The last three fit into the first one's 45 s.
		{event: rollout, hostings: []string{requeue45}, idle: true},
		{event: kill, hostings: []string{requeue}, idle: true},
		{event: rollout, hostings: []string{restate}},
		{event: kill, hostings: []string{temporal}},
	}
}

func main() {
	b := &bench{figures: figures.Suite{Name: "trials"}, pluginFigures: figures.Suite{Name: "plugin"}, only: regexp.MustCompile("")}
	flag.StringVar(&b.server, "server", "", "the address of the peers' servers; the run script sets it")
	flag.IntVar(&b.repeats, "repeats", 3, "how often to repeat each trial")
	flag.DurationVar(&b.patience, "patience", 20*time.Second, "how long to wait for runs to go on after an event")
	flag.TextVar(b.only, "only", regexp.MustCompile(""), "a `regexp` for the trials to run, such as kill/agentdrain, ^rollout, sidecar or plugin")
	flag.Parse()
	if err := b.run(); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.Cluster, err = testcluster.Connect(); err != nil {
		return err
	}
	if err := b.Install(ctx); err != nil {
		return err
	}
	if b.only.MatchString("sidecar") {
		b.attempt(ctx, "sidecar", b.measureSidecar)
	}
	for range b.repeats {
		b.playRounds(ctx)
	}
	// Last, since it leaves large payloads in the ledger.
	if b.only.MatchString("plugin") {
		b.attempt(ctx, "plugin", b.measurePlugin)
	}
	return errors.Join(b.failures, ctx.Err(), b.figures.Report(), b.pluginFigures.Report())
}

func (b *bench) playRounds(ctx context.Context) {
	var playing sync.WaitGroup
	defer playing.Wait()
	for _, r := range rounds() {
		r.hostings = slices.DeleteFunc(r.hostings, func(name string) bool { return !b.only.MatchString(r.event.name + "/" + name) })
		if len(r.hostings) == 0 {
			continue
		}
		busy, makeWay := context.WithCancel(ctx)
		striking := func() {
			if r.idle {
				time.AfterFunc(podChurn, makeWay)
			}
		}
		playing.Go(func() {
			defer makeWay()
			b.attempt(ctx, fmt.Sprint(r.event.name, " ", r.hostings), func(ctx context.Context) error { return b.play(ctx, r, striking) })
		})
		<-busy.Done()
	}
}

// attempt notes a failure, and lets the suite go on.
func (b *bench) attempt(ctx context.Context, name string, do func(context.Context) error) {
	if ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 100*time.Second+b.patience)
	defer cancel()
	log.Print(name)
	if err := do(ctx); err != nil {
		log.Print(err)
		b.mu.Lock()
		defer b.mu.Unlock()
		b.failures = errors.Join(b.failures, fmt.Errorf("%s: %w", name, err))
	}
}
