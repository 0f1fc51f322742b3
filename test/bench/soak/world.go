package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentdrain/agentdrain/internal/run"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/bench/fleet"
)

const (
	lastingPod = "lasting"
	// replicas are replaced in each rollout, one at a time with a surge of one.
	replicas  = 3
	steps     = 6
	stepTime  = 400 * time.Millisecond
	stateSize = 4 << 10
	// runLimit makes a stuck run a failure.
	runLimit = time.Minute
)

// world stands for the controller, the kubelet and the users.
type world struct {
	ledger      *fleet.Ledger
	declaration run.Declaration

	replaced, succeeded, handoffs, repeated atomic.Int64
}

func startAgent(ctx context.Context, address string) (agent *agentdrain.Agent, stop func()) {
	agent = agentdrain.New(agentdrain.WithAddress(address), agentdrain.WithLogger(fleet.Log))
	agent.Handle("work", work)
	go func() { _ = agent.Serve(context.WithoutCancel(ctx)) }()
	return agent, func() {
		now, cancel := context.WithCancel(ctx)
		cancel()
		_ = agent.Shutdown(now)
	}
}

// work keeps its count of steps in the first byte of its state.
func work(ctx context.Context, r *agentdrain.Run) ([]byte, error) {
	state := make([]byte, stateSize)
	for copy(state, r.State); state[0] < steps; {
		time.Sleep(stepTime)
		_, _ = rand.Read(state[1:])
		if err := r.Emit(ctx, state[:100]); err != nil {
			return nil, err
		}
		if state[0]%3 == 0 {
			call := func(_ context.Context, key string) ([]byte, error) { return []byte(key), nil }
			if _, err := r.Effect(ctx, fmt.Sprint("call-", state[0]), call, agentdrain.Idempotent()); err != nil {
				return nil, err
			}
		}
		state[0]++
		if err := r.Checkpoint(ctx, state); err != nil {
			return nil, err
		}
	}
	return state, nil
}

func (w *world) submit(ctx context.Context, group *errgroup.Group, agent *agentdrain.Agent, rate int) error {
	for ticker := time.Tick(time.Second / time.Duration(rate)); ; {
		select {
		case <-ticker:
			group.Go(func() error { return w.seeThrough(ctx, agent, rand.Text()) })
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// seeThrough submits a run, follows its stream to the end, and checks that it succeeded.
func (w *world) seeThrough(ctx context.Context, agent *agentdrain.Agent, id string) error {
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	if _, err := agent.Submit(ctx, id, "work", []byte(id)); err != nil {
		return fmt.Errorf("submitting %s: %w", id, err)
	}
	for _, err := range agent.Follow(ctx, id, "") {
		if err != nil {
			return fmt.Errorf("following %s: %w", id, err)
		}
	}
	info, err := agent.Describe(ctx, id)
	if err != nil {
		return fmt.Errorf("describing %s: %w", id, err)
	}
	if info.State != agentdrain.Succeeded {
		return fmt.Errorf("run %s is %s: %s", id, info.State, info.Cause)
	}
	w.succeeded.Add(1)
	w.handoffs.Add(int64(info.Handoffs))
	w.repeated.Add(int64(info.Repeated))
	return nil
}

// rollOut begins each rollout as the last one ends. The declaration's first pod is the lasting
// one, and its second is the oldest of the rest.
func (w *world) rollOut(ctx context.Context) error {
	var stops []func()
	for n, d := 0, &w.declaration; ; n++ {
		if n%replicas == 0 {
			d.Policy.Stable, d.Policy.Target = d.Policy.Target, fmt.Sprint("v", n/replicas)
		}
		stop, err := w.addPod(ctx, fmt.Sprint("pod-", n))
		if err != nil {
			return err
		}
		if stops = append(stops, stop); len(stops) <= replicas {
			continue
		}
		if err := w.drain(ctx, &d.Pods[1]); err != nil {
			return err
		}
		stops[0]()
		d.Gone = []string{d.Pods[1].UID}
		d.Pods, stops = slices.Delete(d.Pods, 1, 2), stops[1:]
		w.replaced.Add(1)
	}
}

func (w *world) addPod(ctx context.Context, uid string) (stop func(), err error) {
	w.declaration.Pods = append(w.declaration.Pods, fleet.Pod(uid, w.declaration.Policy.Target))
	if _, err := w.ledger.Declare(ctx, w.declaration); err != nil {
		return nil, err
	}
	ctx, stopSidecar := context.WithCancel(ctx)
	address, err := w.ledger.StartSidecar(ctx, uid)
	if err != nil {
		stopSidecar()
		return nil, err
	}
	_, stopAgent := startAgent(ctx, address)
	time.Sleep(stepTime)
	return func() {
		stopAgent()
		stopSidecar()
	}, nil
}

func (w *world) drain(ctx context.Context, pod *run.PodDeclaration) error {
	pod.Drain = run.ReasonRollout
	return fleet.Await(ctx, func() error {
		view, err := w.ledger.Declare(ctx, w.declaration)
		if err == nil && !slices.ContainsFunc(view.Pods, func(p run.PodView) bool { return p.UID == pod.UID && p.Phase == run.Closed }) {
			return fmt.Errorf("pod %s has not closed", pod.UID)
		}
		return err
	})
}
