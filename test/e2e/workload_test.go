//go:build e2e

package e2e

import (
	"context"
	"net"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

var _ = Describe("A workload", func() {
	It("shows its budget in status, and sets it on the pods", func(ctx context.Context) {
		workload, pods := deploy(ctx, testcluster.Replicas(1), func(spec *v1alpha1.AgentWorkloadSpec) {
			spec.Profile = v1alpha1.Profile{RunDuration: v1alpha1.RunDuration{P50: "10s", P99: "20s"}, LongestStep: "7s"}
		})

		Expect(workload.Status.Budget).To(Equal(&v1alpha1.Budget{
			Propagation: "5s", FinishWindow: "20s", LongestStep: "7s", Checkpoint: "2s", Cleanup: "4s", Margin: "4s",
			TerminationGracePeriodSeconds: 42, PreStopSeconds: 34,
		}))
		Expect(pods[0].Spec.TerminationGracePeriodSeconds).To(HaveValue(BeEquivalentTo(42)))
		Expect(pods[0].Spec.Containers[0].Lifecycle).To(HaveField("PreStop.HTTPGet", Not(BeNil())))
		Expect(pods[0].Labels).To(HaveKeyWithValue("agentdrain.dev/workload", workload.Name))
	})

	It("is not drained by another pod that calls its hooks", func(ctx context.Context) {
		workload, pods := deploy(ctx, one)
		port := "http://" + net.JoinHostPort(pods[0].Status.PodIP, strconv.Itoa(podconfig.KubeletPort))
		outside, caller := startOutsider(ctx, testcluster.BusyboxImage)
		get := func(path string) error {
			_, err := outside.Kubectl(ctx, "exec", caller.Name, "--", "/bin/wget", "-qO-", port+path)
			return err
		}

		for _, hook := range []string{podconfig.PodHookPrefix, podconfig.AgentHookPrefix} {
			Expect(get(hook + "guess")).To(MatchError(ContainSubstring("403 Forbidden")))
			Expect(get(hook)).To(MatchError(ContainSubstring("404 Not Found")))
		}

		// A pod that has begun to drain fails this probe at once.
		Expect(get(podconfig.ReadyPath)).To(Succeed())
		Expect(testcluster.Names(settle(ctx, workload))).To(Equal(testcluster.Names(pods)))
		Expect(workload.Status.Drains).To(BeEmpty())
	})

	It("shows an invalid template in Stalled, and harms no pod", func(ctx context.Context) {
		workload, pods := deploy(ctx, testcluster.Replicas(2), testcluster.Lingering(15))
		startRuns(ctx, 2, pods...)

		Expect(sandbox.Edit(ctx, workload, testcluster.Agent(func(agent *corev1.Container) {
			agent.VolumeMounts = []corev1.VolumeMount{{Name: "undeclared", MountPath: "/data"}}
		}))).To(Succeed())

		stalled := awaitCondition(ctx, workload, v1alpha1.ConditionStalled, metav1.ConditionTrue)
		Expect(stalled.Reason).To(Equal(v1alpha1.ReasonInvalidTemplate))
		Expect(stalled.Message).To(ContainSubstring("undeclared"))
		report := must(sandbox.AwaitRuns(ctx))
		Expect(report.Repeated).To(BeZero())
		Expect(report.Runs).To(HaveEach(HaveField("Hosts", HaveLen(1))))
		Expect(testcluster.Names(must(sandbox.AwaitPods(ctx, 2)))).To(Equal(testcluster.Names(pods)))

		By("mending the template")
		Expect(sandbox.Edit(ctx, workload, testcluster.Agent(func(agent *corev1.Container) { agent.VolumeMounts = nil }))).To(Succeed())
		Expect(testcluster.Names(settle(ctx, workload))).To(Equal(testcluster.Names(pods)))
	})
})
