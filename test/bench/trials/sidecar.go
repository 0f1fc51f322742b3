package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/internal/controller/podspec"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

const (
	settling = time.Second
	idling   = 10 * time.Second
)

// measureSidecar starts pods one at a time, with a sidecar and without, and then watches the sidecars idle.
func (b *bench) measureSidecar(ctx context.Context) (err error) {
	box, err := b.NewSandbox(ctx, "sidecar")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, discard(ctx, box)) }()
	var sidecars []int
	for i := range b.repeats {
		workload, err := box.Workload(testcluster.Replicas(1))
		if err != nil {
			return err
		}
		workload.Name = fmt.Sprint("plain-", i)
		plain := testcluster.AsDeployment(workload)
		plain.Spec.Template.Spec.Containers[0].Image = testcluster.PlainAgentImage
		_, without, err := timeStart(ctx, box, plain)
		if err != nil {
			return err
		}
		workload.Name = fmt.Sprint("agent-", i)
		workload.Spec.Template.Labels = map[string]string{"app": workload.Name}
		pod, with, err := timeStart(ctx, box, workload)
		if err != nil {
			return err
		}
		b.figures.Add("sidecar: a pod is ready after, s", agentdrain, with.Seconds())
		b.figures.Add("sidecar: added to a pod's start, s", agentdrain, (with - without).Seconds())
		pid, err := processOf(pod, podspec.SidecarName)
		if err != nil {
			return err
		}
		sidecars = append(sidecars, pid)
	}
	return b.watchIdle(sidecars)
}

// timeStart creates a workload of one pod, and times that pod from its creation until it is ready.
func timeStart(ctx context.Context, box *testcluster.Sandbox, workload client.Object) (pod corev1.Pod, took time.Duration, err error) {
	var created time.Time
	if err := box.Create(ctx, workload); err != nil {
		return pod, 0, err
	}
	for ; !testcluster.Serving(pod); time.Sleep(25 * time.Millisecond) {
		pods, err := box.Pods(ctx, client.MatchingLabels{"app": workload.GetName()})
		if err != nil {
			return pod, 0, err
		}
		if len(pods) > 0 {
			if pod, took = pods[0], time.Since(created); created.IsZero() {
				created, took = time.Now(), 0
			}
		}
	}
	return pod, took, nil
}

func (b *bench) watchIdle(pids []int) (err error) {
	time.Sleep(settling)
	before := map[int]time.Duration{}
	for _, pid := range pids {
		if before[pid], err = cpuTime(pid); err != nil {
			return err
		}
	}
	time.Sleep(idling)
	for _, pid := range pids {
		after, cpuErr := cpuTime(pid)
		resident, err := numberAfter(fmt.Sprintf("/proc/%d/status", pid), "VmRSS:")
		if err := errors.Join(cpuErr, err); err != nil {
			return err
		}
		b.figures.Add("sidecar: resident when idle, MiB", agentdrain, float64(resident)/1024)
		b.figures.Add("sidecar: idle CPU, millicores", agentdrain, milliseconds(after-before[pid])/idling.Seconds())
	}
	return nil
}
