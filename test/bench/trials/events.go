package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

type event struct {
	name string
	// lease is agentdrain's, where it is not the default.
	lease v1alpha1.Duration
	// strike marks the moment in each trial, and returns when the event is over.
	strike func(context.Context, *bench, []*trial) error
	undo   func(context.Context, *bench) error
}

var (
	rollout = event{name: "rollout", strike: func(ctx context.Context, b *bench, trials []*trial) error {
		return each(ctx, trials, b.rollOut)
	}}
	kill = event{name: "kill", strike: func(ctx context.Context, _ *bench, trials []*trial) error {
		return each(ctx, trials, killOneOnEachNode)
	}}
	drain = event{
		name: "drain",
		strike: atOnce(func(ctx context.Context, b *bench) error {
			_, err := b.Kubectl(ctx, "drain", testcluster.SpareNode)
			return err
		}),
		undo: func(ctx context.Context, b *bench) error {
			_, err := b.Kubectl(ctx, "uncordon", testcluster.SpareNode)
			return err
		},
	}
	nodeLoss = event{
		name: "node-loss", lease: "5s",
		strike: atOnce(func(ctx context.Context, b *bench) error { return b.KillNode(ctx, testcluster.SpareNode) }),
		undo:   func(ctx context.Context, b *bench) error { return b.StartNode(ctx, testcluster.SpareNode) },
	}
)

func atOnce(do func(context.Context, *bench) error) func(context.Context, *bench, []*trial) error {
	return func(ctx context.Context, b *bench, trials []*trial) error {
		if err := each(ctx, trials, mark(struck)); err != nil {
			return err
		}
		return do(ctx, b)
	}
}

func (b *bench) rollOut(ctx context.Context, t *trial) error {
	began := time.Now()
	if err := errors.Join(mark(struck)(ctx, t), t.Redeploy(ctx, t.workload)); err != nil {
		return err
	}
	old := testcluster.Names(t.pods)
	err := until(ctx, func() error {
		pods, err := t.Pods(ctx)
		if slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return slices.Contains(old, pod.Name) }) {
			return fmt.Errorf("of %v, some are old", testcluster.Names(pods))
		}
		return err
	})
	if err == nil {
		b.figures.Add("rollout: old pods gone after, s", t.hosting, time.Since(began).Seconds())
	}
	return err
}

// killOneOnEachNode signals from here, since going through containerd takes longer than what is measured.
func killOneOnEachNode(ctx context.Context, t *trial) error {
	victims := map[string]corev1.Pod{}
	for _, pod := range t.pods {
		victims[pod.Spec.NodeName] = pod
	}
	var pids []int
	for _, pod := range victims {
		pid, err := processOf(pod, testcluster.AgentContainer)
		if err != nil {
			return err
		}
		pids, t.killed = append(pids, pid), append(t.killed, pod.Name)
	}
	err := mark(struck)(ctx, t)
	for _, pid := range pids {
		err = errors.Join(err, syscall.Kill(pid, syscall.SIGKILL))
	}
	return err
}
