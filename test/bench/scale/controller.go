package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/test/bench/controlplane"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

const (
	replicas = 2
	// A round makes this many changes of each kind, far enough apart that none waits for another.
	changes, changeGap = 40, 25 * time.Millisecond
	reconcileTime      = "controller_runtime_reconcile_time_seconds"
)

type cluster struct {
	*stack.Scope
	*controlplane.Cluster
	record          recorder
	workloads, pods []client.Object
}

func measureController(ctx context.Context, s *stack.Scope, database string, workloads int, record recorder) {
	c := &cluster{Scope: s, Cluster: controlplane.Start(ctx, s, database), record: record}
	record("Controller: workloads", float64(workloads))
	c.timeReconciles(ctx, "while all are created", func() { c.populate(ctx, workloads) })
	for round := range rounds {
		touch := fmt.Sprintf(`{"metadata": {"annotations": {"round": "%d"}}}`, round)
		edit := fmt.Sprintf(`{"spec": {"runs": {"lease": "%ds"}}}`, 11+round)
		c.timeReconciles(ctx, "after a pod's change", func() { c.change(ctx, c.pods, touch) })
		c.timeReconciles(ctx, "after a spec's change", func() { c.change(ctx, c.workloads, edit) })
	}
	c.awaitReady(ctx)
	record("Controller: peak resident, MiB", c.Controller.PeakMiB(s))
}

func (c *cluster) populate(ctx context.Context, workloads int) {
	for i := range workloads {
		c.workloads = append(c.workloads, c.CreateWorkload(ctx, c.Scope, fmt.Sprint("agent-", i), fmt.Sprint(`"replicas": `, replicas)))
	}
	pods := &corev1.PodList{}
	c.Await(ctx, func() error {
		if err := c.List(ctx, pods); err != nil || len(pods.Items) == workloads*replicas {
			return err
		}
		time.Sleep(time.Second)
		return fmt.Errorf("there are %d pods of %d", len(pods.Items), workloads*replicas)
	})
	for i := range pods.Items {
		c.pods = append(c.pods, &pods.Items[i])
		c.Must(c.MarkReady(ctx, c.pods[i]))
	}
	c.awaitReady(ctx)
}

func (c *cluster) awaitReady(ctx context.Context) {
	c.Await(ctx, func() error {
		list := &v1alpha1.AgentWorkloadList{}
		c.Must(c.List(ctx, list))
		for i := range list.Items {
			if w := &list.Items[i]; w.Status.AvailableReplicas != replicas || w.Status.ObservedGeneration != w.Generation {
				return fmt.Errorf("workload %s is not ready: %+v", w.Name, w.Status)
			}
		}
		return nil
	})
}

func (c *cluster) change(ctx context.Context, objects []client.Object, patch string) {
	n := min(changes, len(objects))
	for i := range n {
		c.Must(c.Merge(ctx, objects[i*len(objects)/n], patch))
		time.Sleep(changeGap)
	}
}

func (c *cluster) timeReconciles(ctx context.Context, when string, cause func()) {
	before := c.settled(ctx)
	cause()
	after := c.settled(ctx)
	count := after[reconcileTime+"_count"] - before[reconcileTime+"_count"]
	if count == 0 {
		c.Fatalf("nothing was reconciled %s", when)
	}
	c.record("Reconcile "+when+", mean, ms", 1000*(after[reconcileTime+"_sum"]-before[reconcileTime+"_sum"])/count)
	c.record("Reconciles "+when, count)
}

// settled returns the controller's metrics once it has nothing to do.
func (c *cluster) settled(ctx context.Context) (metrics map[string]float64) {
	c.Await(ctx, func() (err error) {
		if metrics, err = c.Controller.Metrics(ctx); err == nil && metrics["workqueue_depth"]+metrics["controller_runtime_active_workers"] > 0 {
			return errors.New("the controller is still busy")
		}
		return err
	})
	return metrics
}
