package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

const (
	agentdrain   = "agentdrain"
	agentdrain25 = "agentdrain-25%"
	requeue      = "requeue"
	requeue45    = "requeue-45s"
	temporal     = "temporal"
	restate      = "restate"
	restateYield = "restate-yield"

	replicas = 4
	// steps outlasts every trial.
	steps       = 120
	restatePort = 9080
)

// preStopSeconds lets a Service forget a pod, for the peers that take work through one and stop with care.
var preStopSeconds = map[string]int64{requeue: 5, requeue45: 5, restateYield: 5}

// manifest is the sample workload, spread over both nodes, or a Deployment of the same template for a peer.
func (b *bench) manifest(box *testcluster.Sandbox, hosting string, e event) (client.Object, error) {
	workload, err := box.Workload(testcluster.Replicas(replicas), testcluster.Steps(steps))
	if err != nil {
		return nil, err
	}
	spec, labels := &workload.Spec, map[string]string{"app": workload.Name}
	spec.Runs.Lease = e.lease
	spec.Template.Labels = labels
	spec.Template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: labels},
		WhenUnsatisfiable: corev1.DoNotSchedule, NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor),
	}}
	switch hosting {
	case agentdrain25:
		spec.Rollout = v1alpha1.Rollout{MaxSurge: new(intstr.FromString("25%")), MaxUnavailable: new(intstr.FromString("25%"))}
		return workload, nil
	case agentdrain:
		return workload, nil
	}
	testcluster.Env("SERVER", b.server)(spec)
	testcluster.Env("QUEUE", box.Namespace)(spec)
	spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(60))
	agent := &spec.Template.Spec.Containers[0]
	agent.Image, agent.Args = "agentdrain.local/peer:dev", []string{hosting}
	if seconds := preStopSeconds[hosting]; seconds > 0 {
		agent.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: seconds}}}
	}
	return testcluster.AsDeployment(workload), nil
}

// registerWithRestate puts a Service before the pods, and makes it a Restate deployment.
func (b *bench) registerWithRestate(ctx context.Context, t *trial) error {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "agents"},
		Spec:       corev1.ServiceSpec{Selector: map[string]string{"app": t.workload.GetName()}, Ports: []corev1.ServicePort{{Port: restatePort}}},
	}
	if err := t.Create(ctx, service); err != nil {
		return err
	}
	deployment := fmt.Sprintf(`{"uri": "http://%s:%d"}`, service.Spec.ClusterIP, restatePort)
	return until(ctx, func() error { return call(ctx, http.MethodPost, "http://"+b.server+":9070/deployments", deployment) })
}

func onRestate(hosting string) bool { return strings.HasPrefix(hosting, restate) }

// discard removes a sandbox without a drain, so that it does not disturb the next trial.
func discard(ctx context.Context, box *testcluster.Sandbox) error {
	ctx = context.WithoutCancel(ctx)
	return errors.Join(box.Close(ctx), box.DeleteAllOf(ctx, &corev1.Pod{}, client.GracePeriodSeconds(0)))
}
