package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/test/bench/figures"
	"github.com/agentdrain/agentdrain/test/testcluster"
	"github.com/agentdrain/agentdrain/test/witness"
)

const (
	runs = 40
	// warmUp is how many steps each run has behind it when the event strikes.
	warmUp = 2
)

// trial is one hosting under one event.
type trial struct {
	*testcluster.Sandbox
	hosting  string
	workload client.Object
	// pods are where the runs began, and killed names those whose agent was killed.
	pods   []corev1.Pod
	killed []string
	// failure takes a trial out of its round, and lets the others go on.
	failure error
}

type phase = func(context.Context, *trial) error

// each takes the trials through a phase side by side. It fails only when none of them is left.
func each(ctx context.Context, trials []*trial, do phase) error {
	var group sync.WaitGroup
	for _, t := range trials {
		if t.failure == nil {
			group.Go(func() { t.failure = do(ctx, t) })
		}
	}
	group.Wait()
	for _, t := range trials {
		if t.failure == nil {
			return nil
		}
	}
	return errors.New("no hosting is left")
}

// play runs a round, on fresh pods, servers and runs. It calls striking just before the event.
func (b *bench) play(ctx context.Context, r round, striking func()) (err error) {
	e := r.event
	stop, err := b.startServers(ctx, r.hostings)
	defer stop()
	if err != nil {
		return err
	}
	var trials []*trial
	for _, hosting := range r.hostings {
		trials = append(trials, &trial{hosting: hosting})
	}
	defer func() { err = errors.Join(err, b.clear(context.WithoutCancel(ctx), e, trials)) }()
	setUp, cancel := context.WithTimeout(ctx, 50*time.Second)
	defer cancel()
	if err := each(setUp, trials, func(ctx context.Context, t *trial) error { return b.deploy(ctx, t, e) }); err != nil {
		return err
	}
	if err := each(ctx, trials, startRuns); err != nil {
		return err
	}
	striking()
	if err := e.strike(ctx, b, trials); err != nil {
		return err
	}
	return each(ctx, trials, func(ctx context.Context, t *trial) error { return b.observe(ctx, t, e) })
}

func (b *bench) clear(ctx context.Context, e event, trials []*trial) (err error) {
	for _, t := range trials {
		if t.failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", t.hosting, t.failure))
		}
		if t.Sandbox != nil {
			err = errors.Join(err, discard(ctx, t.Sandbox))
		}
	}
	if e.undo != nil {
		err = errors.Join(err, e.undo(ctx, b))
	}
	return err
}

func (b *bench) deploy(ctx context.Context, t *trial, e event) (err error) {
	if t.Sandbox, err = b.NewSandbox(ctx, "trial"); err != nil {
		return err
	}
	if t.workload, err = b.manifest(t.Sandbox, t.hosting, e); err != nil {
		return err
	}
	if err := t.Create(ctx, t.workload); err != nil {
		return err
	}
	if t.pods, err = t.AwaitPods(ctx, replicas); err != nil {
		return err
	}
	for _, pod := range t.pods {
		if err := until(ctx, func() error { return t.Request(pod, http.MethodGet, "/ready").Do(ctx).Error() }); err != nil {
			return err
		}
	}
	if !onRestate(t.hosting) {
		return nil
	}
	return b.registerWithRestate(ctx, t)
}

// startRuns spreads the starts over one step, so that an event finds runs at every point of theirs.
func startRuns(ctx context.Context, t *trial) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	pace := time.Tick(witness.StepTime / runs)
	for i := range runs {
		<-pace
		if _, err := t.StartRuns(ctx, 1, t.pods[i%len(t.pods)]); err != nil {
			return err
		}
	}
	_, err := t.AwaitSteps(ctx, warmUp)
	return err
}

// mark notes a moment on the witness's clock.
func mark(moment string) phase {
	return func(ctx context.Context, t *trial) error {
		return call(ctx, http.MethodGet, t.WitnessURL+"/step?step=0&at=start&run="+moment, "")
	}
}

// observe waits until every run has gone on or patience is out, and records what the witness saw.
func (b *bench) observe(ctx context.Context, t *trial, e event) error {
	if err := mark(over)(ctx, t); err != nil {
		return err
	}
	var seen outcome
	for deadline := time.Now().Add(b.patience); ; {
		// Long enough that the first look does not compete with a recovery.
		time.Sleep(witness.StepTime / 2)
		events, err := t.Events(ctx)
		if err != nil {
			return err
		}
		if seen = judge(events, t.killed); seen.stopped == 0 || time.Now().After(deadline) {
			break
		}
	}
	add := func(measure string, value float64) { b.figures.Add(e.name+": "+measure, t.hosting, value) }
	add(fmt.Sprint("runs lost, or still stalled after ", b.patience), float64(seen.stopped))
	add("steps repeated", float64(seen.repeated))
	if seen.stopped > 0 {
		add("worst stall is at least, ms", milliseconds(b.patience-2*witness.StepTime))
		return nil
	}
	add("worst stall, ms", milliseconds(seen.worstStall))
	if n := len(seen.resumedMilliseconds); n > 0 {
		add("median run executes again after, ms", figures.Median(seen.resumedMilliseconds))
		add("last run executes again after, ms", seen.resumedMilliseconds[n-1])
	}
	return nil
}
