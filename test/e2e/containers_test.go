//go:build e2e

package e2e

import (
	"context"
	"net/http"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

// withTools makes each step call a tool server in a second container, which dies on SIGTERM.
func withTools(edits ...func(tools *corev1.Container)) testcluster.Change {
	return func(s *spec) {
		agent := &s.Template.Spec.Containers[0]
		agent.Image, agent.Command = testcluster.QuirkyAgentImage, []string{"/tool-agent", "sdk"}
		if s.Drain.Mode == v1alpha1.Signal {
			agent.Command[1] = "signal"
		}
		tools := corev1.Container{
			Name: "tools", Image: agent.Image, Command: []string{"/tool-agent", "tools"}, SecurityContext: agent.SecurityContext,
			Ports:          []corev1.ContainerPort{{Name: "tools", ContainerPort: 9090}},
			ReadinessProbe: toolProbe(),
		}
		for _, edit := range edits {
			edit(&tools)
		}
		s.Template.Spec.Containers = append(s.Template.Spec.Containers, tools)
	}
}

func toolProbe() *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/", Port: intstr.FromString("tools")}},
		PeriodSeconds: 1, TimeoutSeconds: 10,
	}
}

// sickenTools makes a pod's tool server fail its calls and its probes.
func sickenTools(ctx context.Context, pod corev1.Pod) {
	GinkgoHelper()
	must(sandbox.Kubectl(ctx, "create", "--raw", "/api/v1/namespaces/"+sandbox.Namespace+"/pods/"+pod.Name+":9090/proxy/sicken", "-f", os.DevNull))
}

var _ = Describe("A pod with a tool server", func() {
	ownHook := func(tools *corev1.Container) {
		tools.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{HTTPGet: toolProbe().HTTPGet}}
	}

	DescribeTable("is evicted, and no run fails or repeats a step", func(ctx context.Context, tools testcluster.Change) {
		workload, pods := deploy(ctx, two, testcluster.Lingering(15), roomy, tools)
		startRuns(ctx, 3, pods[0])
		Expect(sandbox.Evict(ctx, pods[0])).To(Succeed())
		Expect(recordOf(ctx, workload, pods[0])).To(counted("HandedOff", 3))
		Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(HaveField("Hosts", HaveLen(2))))
		Eventually(ctx, statusOf(workload)).Should(HaveField("Runs", Equal(&v1alpha1.RunCounts{Succeeded: 3})))
		settle(ctx, workload, pods[0])
	},
		Entry("in a plain container", withTools()),
		Entry("in a container with its own preStop", withTools(ownHook)),
	)

	It("is evicted in mode Signal, finishes its runs, and leaves when the agent has", func(ctx context.Context) {
		signal := func(s *spec) { s.Drain.Mode, s.Profile.RunDuration.P99 = v1alpha1.Signal, "1h" }
		workload, pods := deploy(ctx, one, testcluster.Steps(15), signal, withTools())
		startRuns(ctx, 3, pods...)
		Expect(sandbox.Evict(ctx, pods[0])).To(Succeed())
		Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(stayedOn(pods[0])))
		settle(ctx, workload, pods...)
	})

	It("moves no run when a liveness probe restarts only the tool server", func(ctx context.Context) {
		// The runs never call the tool server, and the pod's grace period is far longer than this spec waits.
		workload, pods := deploy(ctx, two, testcluster.Lingering(30), func(s *spec) { s.Profile.LongestStep = "1h" },
			withTools(func(tools *corev1.Container) {
				tools.LivenessProbe = toolProbe()
				tools.LivenessProbe.InitialDelaySeconds = 5
			}),
			testcluster.Agent(func(agent *corev1.Container) { agent.Command = nil }))
		startRuns(ctx, 3, pods[0])
		sickenTools(ctx, pods[0])
		Eventually(ctx, current(pods[0])).Should(haveRestarted("ContainerStatuses", 1))
		Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(stayedOn(pods[0])))
		Expect(testcluster.Names(settle(ctx, workload))).To(Equal(testcluster.Names(pods)))
	})

	It("gets none of 20 runs once it has turned unready, though it would fail them fast", func(ctx context.Context) {
		workload, pods := deploy(ctx, two, testcluster.Steps(3), withTools())
		sick, healthy := pods[0], pods[1]
		sickenTools(ctx, sick)
		// The controller tells the ledger of a pod before it writes the status.
		awaitCondition(ctx, workload, v1alpha1.ConditionAvailable, metav1.ConditionFalse)
		for range 20 {
			must(sandbox.Request(healthy, http.MethodPost, "/queue/"+sandbox.NewRun(3)).DoRaw(ctx))
		}
		Eventually(ctx, statusOf(workload)).Should(HaveField("Runs", Equal(&v1alpha1.RunCounts{Succeeded: 20})))
		Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(stayedOn(healthy)))
	})
})
