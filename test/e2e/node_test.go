//go:build e2e

package e2e

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

const (
	controller = "deployment/agentdrain-controller"
	ledger     = "deployment/agentdrain-ledger"
)

func kubectl(ctx context.Context, args ...string) string {
	GinkgoHelper()
	return must(cluster.Kubectl(ctx, args...))
}

func operator(ctx context.Context, args ...string) {
	GinkgoHelper()
	kubectl(ctx, append([]string{"-n", testcluster.OperatorNamespace}, args...)...)
}

// keepingOff schedules nothing on a node while do runs.
func keepingOff(ctx context.Context, node string, do func()) {
	GinkgoHelper()
	kubectl(ctx, "cordon", node)
	defer kubectl(ctx, "uncordon", node)
	do()
}

// deployOnSpare deploys one replica on the spare node, and any others on the stable one.
func deployOnSpare(ctx context.Context, replicas int32, changes ...testcluster.Change) (workload *v1alpha1.AgentWorkload, victim corev1.Pod) {
	GinkgoHelper()
	keepingOff(ctx, testcluster.StableNode, func() {
		var pods []corev1.Pod
		workload, pods = deploy(ctx, append(changes, one)...)
		victim = pods[0]
	})
	keepingOff(ctx, testcluster.SpareNode, func() {
		Expect(sandbox.Edit(ctx, workload, testcluster.Replicas(replicas))).To(Succeed())
		settle(ctx, workload)
	})
	return workload, victim
}

var _ = Describe("A node", Serial, func() {
	// Earlier specs' pods may still be stopping there, and are no part of these.
	BeforeEach(func(ctx context.Context) {
		Eventually(ctx, func() string {
			return kubectl(ctx, "get", "pods", "-A", "-o", "name", "--field-selector", "spec.nodeName="+testcluster.SpareNode)
		}).Should(BeEmpty())
	})

	drain := func(ctx context.Context) {
		GinkgoHelper()
		DeferCleanup(func(ctx context.Context) { kubectl(ctx, "uncordon", testcluster.SpareNode) })
		kubectl(ctx, "drain", testcluster.SpareNode, "--timeout", testcluster.Patience.String())
	}

	It("is drained with no flag and no step repeated: with one replica, and the ledger on it", func(ctx context.Context) {
		keepingOff(ctx, testcluster.StableNode, func() {
			operator(ctx, "rollout", "restart", ledger)
			operator(ctx, "rollout", "status", ledger)
		})
		workload, victim := deployOnSpare(ctx, 1, testcluster.Lingering(12), roomy)
		startRuns(ctx, 5, victim)
		drain(ctx)
		Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(HaveField("Hosts", HaveLen(2))))
		Expect(recordOf(ctx, workload, victim)).To(counted("HandedOff", 5))
	})

	It("is drained with no step repeated while the controller is down", func(ctx context.Context) {
		workload, victim := deployOnSpare(ctx, 2, testcluster.Lingering(10), roomy)
		operator(ctx, "scale", controller, "--replicas", "0")
		operator(ctx, "wait", "--for=delete", "pod", "-l", "app.kubernetes.io/name=agentdrain-controller")
		startRuns(ctx, 5, victim)
		drain(ctx)
		Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(HaveField("Hosts", HaveLen(2))))
		operator(ctx, "scale", controller, "--replicas", "1")
		Expect(recordOf(ctx, workload, victim)).To(counted("HandedOff", 5))
	})

	It("loses power: its runs go on, and its pod is replaced", func(ctx context.Context) {
		workload, victim := deployOnSpare(ctx, 2, testcluster.Lingering(10), lease("5s"))
		startRuns(ctx, 5, victim)
		DeferCleanup(func(ctx context.Context) {
			Expect(cluster.StartNode(ctx, testcluster.SpareNode)).To(Succeed())
			must(sandbox.AwaitPods(ctx, 2, victim))
		})
		// The scheduler takes most of a minute to notice, and would put the replacement there.
		keepingOff(ctx, testcluster.SpareNode, func() {
			Expect(cluster.KillNode(ctx, testcluster.SpareNode)).To(Succeed())
			Expect(recordOf(ctx, workload, victim)).To(And(HaveField("Reason", "LeaseExpired"), counted("Orphaned", 5)))
			expectOnlyStepsInFlightRepeated(ctx)
			awaitCondition(ctx, workload, v1alpha1.ConditionReady, metav1.ConditionTrue)
			awaitCondition(ctx, workload, v1alpha1.ConditionDrained, metav1.ConditionTrue)
		})
	})
})

var _ = Describe("The operator", Serial, func() {
	It("is upgraded, removed and installed again, and restarts no agent", func(ctx context.Context) {
		const next = "agentdrain.local/agentdrain:next"
		workload, pods := deploy(ctx, two, testcluster.Lingering(25))
		doomed := must(cluster.NewSandbox(ctx, "doomed"))
		Expect(doomed.Create(ctx, must(doomed.Workload(one, func(s *spec) { s.Drain.Propagation = "1s" })))).To(Succeed())
		must(doomed.AwaitPods(ctx, 1))
		startRuns(ctx, 3, pods...)

		Expect(cluster.Tag(ctx, "agentdrain.local/agentdrain:dev", next)).To(Succeed())
		keepingOff(ctx, testcluster.SpareNode, func() {
			operator(ctx, "set", "image", controller, ledger, "*="+next)
			operator(ctx, "rollout", "status", controller)
			operator(ctx, "rollout", "status", ledger)
		})
		startRuns(ctx, 1, pods...)

		By("deleting a workload's namespace while the operator is gone")
		operator(ctx, "delete", controller, ledger, "--cascade=foreground")
		kubectl(ctx, "delete", "namespace", doomed.Namespace, "--timeout", testcluster.Patience.String())
		Expect(doomed.Close(ctx)).To(Succeed())

		keepingOff(ctx, testcluster.SpareNode, func() {
			kubectl(ctx, "apply", "-f", cluster.Path("dist/install.yaml"))
			operator(ctx, "wait", "--for=condition=Available", controller, ledger, "--timeout", testcluster.Patience.String())
		})
		Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(HaveField("Hosts", HaveLen(1))))
		Expect(settle(ctx, workload)).To(HaveEach(And(
			HaveField("Name", BeElementOf(testcluster.Names(pods))),
			haveRestarted("ContainerStatuses", 0), haveRestarted("InitContainerStatuses", 0))))
	})
})
