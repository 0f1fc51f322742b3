//go:build e2e

package e2e

import (
	"context"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

var _ = DescribeTable("A gauge holds an eviction, and its worker is notified, when it listens only", func(ctx context.Context, address string) {
	const adminPort = 9100
	workload, pods := deploy(ctx, one, sandbox.Blocking(20), testcluster.Image(testcluster.PlainAgentImage), func(s *spec) {
		s.Drain.Mode = v1alpha1.Finish
		s.Drain.InFlight = &v1alpha1.Gauge{Port: adminPort, Metric: "runs_in_flight"}
		s.Drain.Notify = &v1alpha1.Endpoint{Port: adminPort, Path: "/stop"}
	}, testcluster.Agent(func(agent *corev1.Container) {
		podIP := &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}
		agent.Env = append(agent.Env, corev1.EnvVar{Name: "POD_IP", ValueFrom: podIP})
	}), testcluster.Env("ADMIN_ADDRESS", address+":9100"))
	startRuns(ctx, 3, pods...)
	// A late run may be accepted before the worker is notified, and must not hold the pod for ever.
	Expect(sandbox.Release(ctx, "late")).To(Succeed())
	Expect(sandbox.Evict(ctx, pods[0])).To(Succeed())
	Eventually(ctx, func() error { return sandbox.Request(pods[0], http.MethodPost, "/runs/late").Do(ctx).Error() }).
		Should(counted("ErrStatus.Code", http.StatusGone))
	Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(stayedOn(pods[0])))
	settle(ctx, workload, pods...)
},
	Entry("on IPv6", "[::1]"),
	Entry("on the pod's address", "$(POD_IP)"),
)
