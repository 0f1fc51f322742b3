package main

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

type pod struct {
	sidecar stack.Sidecar
	agent   stack.Agent
}

func (w *world) serveAsKubelet(ctx context.Context, s *stack.Scope) {
	objects, err := cache.New(w.Config, cache.Options{})
	s.Must(err)
	pods, err := objects.GetInformer(ctx, &corev1.Pod{})
	s.Must(err)
	// One handler's calls never overlap.
	running := map[types.UID]chan struct{}{}
	_, err = pods.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(added any) {
			object, deleted := added.(*corev1.Pod).DeepCopy(), make(chan struct{})
			running[object.UID] = deleted
			w.spawn(func(ctx context.Context, s *stack.Scope) { w.runPod(ctx, s, object, deleted) })
		},
		UpdateFunc: func(_, changed any) {
			if object := changed.(*corev1.Pod); object.DeletionTimestamp != nil && running[object.UID] != nil {
				close(running[object.UID])
				delete(running, object.UID)
			}
		},
	})
	s.Must(err)
	s.Must(objects.Start(ctx))
}

// runPod is a pod's life. Only the steady pod's sidecar is a process, which can be watched.
func (w *world) runPod(ctx context.Context, s *stack.Scope, object *corev1.Pod, deleted <-chan struct{}) {
	var config podconfig.Config
	s.Must(json.Unmarshal([]byte(object.Spec.InitContainers[0].Env[0].Value), &config))
	workload, start := object.Labels[v1alpha1.WorkloadLabel], stack.ServeSidecar
	if workload == steady {
		start = stack.SpawnSidecar
	}
	p := &pod{sidecar: start(ctx, s, string(object.UID), config)}
	p.agent = p.sidecar.Attach(ctx, s, work)
	w.newest[workload].Store(p)
	s.Must(w.MarkReady(ctx, object))
	select {
	case <-ctx.Done():
		return
	case <-deleted:
	}
	if workload == steady {
		s.Fatalf("the steady pod was deleted")
	}
	s.Must(p.agent.Shutdown(ctx))
	s.Must(w.Delete(ctx, object, client.GracePeriodSeconds(0)))
	w.replaced.Add(1)
}
