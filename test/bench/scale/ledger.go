package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/test/bench/figures"
	"github.com/agentdrain/agentdrain/test/bench/fleet"
)

const (
	runsPerPod = 100
	callers    = 64
	stateSize  = 4 << 10
	// A round makes this many calls of each kind.
	singleCalls, parallelCalls, declarations = 300, 4000, 20
	idleTime                                 = 3 * time.Second
)

// workload has all of the pods and runs, which is the ledger's hardest case.
type workload struct {
	ledger      *fleet.Ledger
	record      recorder
	declaration run.Declaration
	pods        []*pod
	claims      chan *claim
	live        []*claim
}

func measureLedger(ctx context.Context, pods int, record recorder) error {
	ledger, err := fleet.StartLedger(ctx)
	if err != nil {
		return err
	}
	defer ledger.Stop()
	w := &workload{ledger: ledger, record: record, declaration: fleet.Workload("scale"), claims: make(chan *claim, pods*runsPerPod+singleCalls)}
	defer func() { stopAll(w.pods) }()
	if err := w.populate(ctx, pods); err != nil {
		return err
	}
	steps := slices.Repeat([]func(context.Context) error{w.timeCheckpoints, w.timeSubmits, w.timeDeclarations}, rounds)
	for _, step := range append(steps, w.idle, w.losePods) {
		if err = step(ctx); err != nil {
			break
		}
	}
	return errors.Join(err, recordPeakMemory(record, "Ledger", ledger.PID()))
}

func stopAll(pods []*pod) {
	for _, p := range pods {
		p.stop()
	}
	for _, p := range pods {
		<-p.stopped
	}
}

func (w *workload) populate(ctx context.Context, pods int) error {
	for i := range pods {
		w.declaration.Pods = append(w.declaration.Pods, fleet.Pod(fmt.Sprint("pod-", i), w.declaration.Policy.Target))
	}
	if _, err := w.ledger.Declare(ctx, w.declaration); err != nil {
		return err
	}
	for _, declared := range w.declaration.Pods {
		p, err := startPod(ctx, w.ledger, declared.UID, w.claims)
		if err != nil {
			return err
		}
		w.pods = append(w.pods, p)
	}
	runs := pods * runsPerPod
	took, err := inParallel(runs, func(i int) error { return w.submit(ctx, i) })
	if err != nil {
		return err
	}
	if w.live, err = w.awaitClaims(ctx, runs); err != nil {
		return err
	}
	w.record("Ledger: pods", float64(pods))
	w.record("Ledger: live runs", float64(runs))
	w.record("Submits a second, 64 at once, while filling", float64(runs)/took.Seconds())
	return nil
}

func (w *workload) submit(ctx context.Context, i int) error {
	return w.pods[i%len(w.pods)].call(ctx, "runs/"+rand.Text()+"/submit?handler=work", []byte("input"))
}

func (w *workload) awaitClaims(ctx context.Context, n int) (claims []*claim, _ error) {
	for len(claims) < n {
		select {
		case c := <-w.claims:
			claims = append(claims, c)
		case <-ctx.Done():
			return nil, fmt.Errorf("%d of %d runs reached an agent: %w", len(claims), n, ctx.Err())
		}
	}
	return claims, nil
}

func (w *workload) timeCheckpoints(ctx context.Context) error {
	order := mathrand.Perm(len(w.live))
	checkpoint := func(i int) error {
		state := make([]byte, stateSize)
		_, _ = rand.Read(state)
		return w.live[order[i]].write(ctx, "checkpoint", state)
	}
	if err := w.oneByOne("Checkpoint", min(singleCalls, len(order)), checkpoint); err != nil {
		return err
	}
	calls := min(parallelCalls, len(order))
	var took time.Duration
	cpu, err := cpuDuring(w.ledger.PID(), func() (err error) {
		took, err = inParallel(calls, checkpoint)
		return err
	})
	if err == nil {
		w.record("Checkpoints a second, 64 at once", float64(calls)/took.Seconds())
		w.record("Ledger's CPU for each of those, ms", millis(cpu)/float64(calls))
	}
	return err
}

// timeSubmits ends the runs that it makes, so that the size stays as it was.
func (w *workload) timeSubmits(ctx context.Context) error {
	if err := w.oneByOne("Submit", singleCalls, func(i int) error { return w.submit(ctx, i) }); err != nil {
		return err
	}
	extra, err := w.awaitClaims(ctx, singleCalls)
	if err != nil {
		return err
	}
	return w.oneByOne("Finish", singleCalls, func(i int) error {
		extra[i].pod.held.Add(-1)
		return extra[i].write(ctx, "succeed", []byte("result"))
	})
}

func (w *workload) timeDeclarations(ctx context.Context) error {
	declare := func(int) error {
		_, err := w.ledger.Declare(ctx, w.declaration)
		return err
	}
	return errors.Join(
		w.oneByOne("Declaration of every pod", declarations, declare),
		w.oneByOne("Declaration of a new revision", 1, func(i int) error {
			w.declaration.Policy.Target = rand.Text()
			return declare(i)
		}),
	)
}

func (w *workload) idle(ctx context.Context) error {
	cpu, err := cpuDuring(w.ledger.PID(), func() error {
		time.Sleep(idleTime)
		return nil
	})
	metrics, metricsErr := w.ledger.Metrics(ctx)
	if err := errors.Join(err, metricsErr); err != nil {
		return err
	}
	w.record("Ledger: idle CPU, millicores", millis(cpu)/idleTime.Seconds())
	w.record("Ledger: live heap, MiB", metrics["go_memstats_heap_alloc_bytes"]/fleet.MiB)
	w.record("Ledger: goroutines", metrics["go_goroutines"])
	return nil
}

// losePods times from the declaration that a tenth of the pods are gone, until other agents have all of their runs.
func (w *workload) losePods(ctx context.Context) error {
	lost, runs := len(w.pods)/10, 0
	for i, p := range w.pods[:lost] {
		runs += int(p.held.Load())
		w.declaration.Gone = append(w.declaration.Gone, w.declaration.Pods[i].UID)
	}
	w.declaration.Pods = w.declaration.Pods[lost:]
	stopAll(w.pods[:lost])
	if early := len(w.claims); early > 0 {
		return fmt.Errorf("%d runs moved before any pod was declared gone", early)
	}
	began := time.Now()
	if _, err := w.ledger.Declare(ctx, w.declaration); err != nil {
		return err
	}
	if _, err := w.awaitClaims(ctx, runs); err != nil {
		return err
	}
	w.record("Losing a tenth of the pods: until their runs reach other agents, ms", millis(time.Since(began)))
	w.record("Losing a tenth of the pods: runs moved", float64(runs))
	return nil
}

func (w *workload) oneByOne(name string, calls int, call func(int) error) error {
	var times []float64
	for i := range calls {
		began := time.Now()
		if err := call(i); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		times = append(times, millis(time.Since(began)))
	}
	w.record(name+", p50, ms", figures.Median(times))
	if calls >= 100 {
		w.record(name+", p99, ms", slices.Sorted(slices.Values(times))[calls*99/100-1])
	}
	return nil
}

func inParallel(calls int, call func(int) error) (time.Duration, error) {
	var group errgroup.Group
	var taken atomic.Int64
	began := time.Now()
	for range callers {
		group.Go(func() (err error) {
			for i := int(taken.Add(1)); i <= calls && err == nil; i = int(taken.Add(1)) {
				err = call(i - 1)
			}
			return err
		})
	}
	err := group.Wait()
	return time.Since(began), err
}
