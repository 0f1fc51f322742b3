package main

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/test/bench/figures"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

const (
	runsPerPod = 100
	callers    = 64
	stateSize  = 4 * stack.KiB
	// A round makes this many calls of each kind.
	singleCalls, parallelCalls, declarations = 300, 4000, 20
	idleTime                                 = 3 * time.Second
)

// workload has all of the pods and runs, which is the ledger's hardest case.
type workload struct {
	*stack.Scope
	ledger      *stack.Ledger
	record      recorder
	declaration run.Declaration
	pods        []*pod
	claims      chan *claim
	live        []*claim
}

func measureLedger(ctx context.Context, s *stack.Scope, database string, pods int, record recorder) {
	w := &workload{Scope: s, ledger: stack.StartLedger(ctx, s, database), record: record, claims: make(chan *claim, pods*runsPerPod+singleCalls)}
	defer func() { stopAll(w.pods) }()
	w.populate(ctx, pods)
	for range rounds {
		w.timeCheckpoints(ctx)
		w.timeSubmits(ctx)
		w.timeDeclarations(ctx)
	}
	w.idle(ctx)
	w.losePods(ctx)
	record("Ledger: peak resident, MiB", w.ledger.PeakMiB(s))
}

func stopAll(pods []*pod) {
	for _, p := range pods {
		p.stop()
	}
	for _, p := range pods {
		<-p.stopped
	}
}

func (w *workload) declare(ctx context.Context) error {
	_, err := w.ledger.Declare(ctx, w.declaration)
	return err
}

func (w *workload) populate(ctx context.Context, pods int) {
	uids := make([]string, pods)
	for i := range uids {
		uids[i] = fmt.Sprint("pod-", i)
	}
	w.declaration = stack.Workload(uids...)
	w.Must(w.declare(ctx))
	for _, uid := range uids {
		w.pods = append(w.pods, startPod(ctx, w.Scope, w.ledger, uid, w.claims))
	}
	runs := pods * runsPerPod
	rate := w.inParallel(runs, func(i int) error { return w.submit(ctx, i) })
	w.live = w.awaitClaims(ctx, runs)
	w.record("Ledger: pods", float64(pods))
	w.record("Ledger: live runs", float64(runs))
	w.record("Submits a second, 64 at once, while filling", rate)
}

func (w *workload) submit(ctx context.Context, i int) error {
	return w.pods[i%len(w.pods)].call(ctx, "runs/"+rand.Text()+"/submit?handler=work", []byte("input"))
}

func (w *workload) awaitClaims(ctx context.Context, n int) (claims []*claim) {
	for len(claims) < n {
		select {
		case c := <-w.claims:
			claims = append(claims, c)
		case <-ctx.Done():
			w.Fatalf("%d of %d runs reached an agent: %w", len(claims), n, ctx.Err())
		}
	}
	return claims
}

func (w *workload) timeCheckpoints(ctx context.Context) {
	order := mathrand.Perm(len(w.live))
	checkpoint := func(i int) error { return w.live[order[i]].write(ctx, "checkpoint", stack.Noise(stateSize)) }
	w.oneByOne("Checkpoint", min(singleCalls, len(order)), checkpoint)
	calls := min(parallelCalls, len(order))
	cpu := cpuDuring(w.Scope, w.ledger.Process, func() { w.record("Checkpoints a second, 64 at once", w.inParallel(calls, checkpoint)) })
	w.record("Ledger's CPU for each of those, ms", millis(cpu)/float64(calls))
}

// timeSubmits ends the runs that it makes, so that the size stays as it was.
func (w *workload) timeSubmits(ctx context.Context) {
	w.oneByOne("Submit", singleCalls, func(i int) error { return w.submit(ctx, i) })
	extra := w.awaitClaims(ctx, singleCalls)
	w.oneByOne("Finish", singleCalls, func(i int) error {
		extra[i].pod.held.Add(-1)
		return extra[i].write(ctx, "succeed", []byte("result"))
	})
}

func (w *workload) timeDeclarations(ctx context.Context) {
	declare := func(int) error { return w.declare(ctx) }
	w.oneByOne("Declaration of every pod", declarations, declare)
	w.declaration.Policy.Target = rand.Text()
	w.oneByOne("Declaration of a new revision", 1, declare)
}

func (w *workload) idle(ctx context.Context) {
	cpu := cpuDuring(w.Scope, w.ledger.Process, func() { time.Sleep(idleTime) })
	metrics, err := w.ledger.Metrics(ctx)
	w.Must(err)
	w.record("Ledger: idle CPU, millicores", millis(cpu)/idleTime.Seconds())
	w.record("Ledger: live heap, MiB", metrics["go_memstats_heap_alloc_bytes"]/stack.MiB)
	w.record("Ledger: goroutines", metrics["go_goroutines"])
}

// losePods times from the declaration that a tenth of the pods are gone, until other agents have all of their runs.
func (w *workload) losePods(ctx context.Context) {
	lost, runs := len(w.pods)/10, 0
	for i, p := range w.pods[:lost] {
		runs += int(p.held.Load())
		w.declaration.Gone = append(w.declaration.Gone, w.declaration.Pods[i].UID)
	}
	w.declaration.Pods = w.declaration.Pods[lost:]
	stopAll(w.pods[:lost])
	if early := len(w.claims); early > 0 {
		w.Fatalf("%d runs moved before any pod was declared gone", early)
	}
	began := time.Now()
	w.Must(w.declare(ctx))
	w.awaitClaims(ctx, runs)
	w.record("Losing a tenth of the pods: until their runs reach other agents, ms", millis(time.Since(began)))
	w.record("Losing a tenth of the pods: runs moved", float64(runs))
}

func (w *workload) oneByOne(name string, calls int, call func(int) error) {
	var times []float64
	for i := range calls {
		began := time.Now()
		if err := call(i); err != nil {
			w.Fatalf("%s: %w", name, err)
		}
		times = append(times, millis(time.Since(began)))
	}
	w.record(name+", p50, ms", figures.Median(times))
	if calls >= 100 {
		w.record(name+", p99, ms", slices.Sorted(slices.Values(times))[calls*99/100-1])
	}
}

func (w *workload) inParallel(calls int, call func(int) error) (perSecond float64) {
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
	w.Must(group.Wait())
	return float64(calls) / time.Since(began).Seconds()
}
