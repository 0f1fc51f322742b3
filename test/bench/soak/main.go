// Soak rolls pods out under busy runs for ten minutes, and watches a controller, a ledger and a sidecar for leaks.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/test/bench/controlplane"
	"github.com/agentdrain/agentdrain/test/bench/figures"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

const (
	// The rolling workload is replaced without a pause. The steady one's pod lives throughout.
	rolling, steady = "rolling", "steady"
	retention       = `"runs": {"retention": "15s"}`
	rollingSpec     = `"replicas": 16, "rollout": {"maxSurge": "100%"}, "drain": {"propagation": "100ms"}, ` + retention
)

var (
	duration = flag.Duration("duration", 10*time.Minute, "how long to soak each store")
	rate     = flag.Int("rate", 8, "runs to submit to each workload each second")
	stores   = flag.String("store", "sqlite", "the stores to soak, in turn: sqlite, postgres or both")

	suite = &figures.Suite{Name: "soak"}
	// errFinished stops the tasks that would go on for ever.
	errFinished = errors.New("the time is up")
)

// world stands for the kubelet and the users.
type world struct {
	*controlplane.Cluster
	store, database string
	// spawn starts a task whose failure ends the soak.
	spawn func(func(context.Context, *stack.Scope))
	// newest has the pod of each workload that became ready last.
	newest map[string]*atomic.Pointer[pod]

	replaced, succeeded, handoffs, repeated atomic.Int64
}

func main() {
	flag.Parse()
	stack.Main(func(ctx context.Context, s *stack.Scope) {
		if *rate <= 0 || *duration < time.Second {
			s.Fatalf("-rate must be positive, and -duration at least a second")
		}
		for _, store := range stack.OpenStores(s, *stores) {
			s.Try(ctx, store.Name, *duration+2*time.Minute, func(ctx context.Context, s *stack.Scope) { soak(ctx, s, store) })
		}
	}, suite)
}

func soak(ctx context.Context, s *stack.Scope, store stack.Store) {
	w := &world{store: store.Name, database: store.NewDatabase(ctx, s), newest: map[string]*atomic.Pointer[pod]{rolling: {}, steady: {}}}
	w.Cluster = controlplane.Start(ctx, s, w.database)
	tasks, ctx := errgroup.WithContext(ctx)
	w.spawn = func(task func(context.Context, *stack.Scope)) {
		tasks.Go(func() error { return stack.Within(ctx, task) })
	}
	w.spawn(w.serveAsKubelet)
	w.spawn(w.drive)
	if err := tasks.Wait(); !errors.Is(err, errFinished) {
		s.Must(err)
	}
}

func (w *world) drive(ctx context.Context, s *stack.Scope) {
	rolled := w.CreateWorkload(ctx, s, rolling, rollingSpec)
	for _, workload := range []client.Object{rolled, w.CreateWorkload(ctx, s, steady, retention)} {
		w.awaitRollout(ctx, s, workload)
		w.spawn(func(ctx context.Context, _ *stack.Scope) { w.submit(ctx, workload.GetName()) })
	}
	w.spawn(func(ctx context.Context, s *stack.Scope) {
		for n := 0; ; n++ {
			s.Must(w.Merge(ctx, rolled, fmt.Sprintf(`{"spec": {"template": {"metadata": {"annotations": {"rollout": "%d"}}}}}`, n)))
			w.awaitRollout(ctx, s, rolled)
		}
	})
	w.watch(ctx, s)
	s.Fatalf("%w", errFinished)
}

func (w *world) awaitRollout(ctx context.Context, s *stack.Scope, workload client.Object) {
	s.Await(ctx, func() error {
		now := &v1alpha1.AgentWorkload{}
		s.Must(w.Get(ctx, client.ObjectKeyFromObject(workload), now))
		is := func(condition string) bool { return meta.IsStatusConditionTrue(now.Status.Conditions, condition) }
		if now.Status.ObservedGeneration == now.Generation && is(v1alpha1.ConditionReady) && is(v1alpha1.ConditionDrained) {
			return nil
		}
		return fmt.Errorf("workload %s has not rolled out: %+v", now.Name, now.Status.Conditions)
	})
}
