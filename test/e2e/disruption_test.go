//go:build e2e

package e2e

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

var _ = Describe("Runs in flight", func() {
	It("move to the new pods in a rollout, and repeat no step", func(ctx context.Context) {
		workload, old := deploy(ctx, testcluster.Replicas(2), testcluster.Lingering(45))
		startRuns(ctx, 10, old...)

		Expect(sandbox.Redeploy(ctx, workload)).To(Succeed())

		fresh := settle(ctx, workload, old...)
		awaitCondition(ctx, workload, v1alpha1.ConditionDrained, metav1.ConditionTrue)
		report := must(sandbox.AwaitRuns(ctx))
		Expect(report.Completed).To(Equal(20))
		Expect(report.Repeated).To(BeZero())
		Expect(report.Runs).To(HaveEach(HaveField("Hosts",
			HaveExactElements(BeElementOf(testcluster.Names(old)), BeElementOf(testcluster.Names(fresh))))))
		Eventually(ctx, statusOf(workload)).Should(HaveField("Runs", Equal(&v1alpha1.RunCounts{Succeeded: 20})))
	})

	It("repeat at most the step in flight when their agent is killed", func(ctx context.Context) {
		workload, pods := deploy(ctx, testcluster.Replicas(2), testcluster.Lingering(20))
		victim, bystander := pods[0], pods[1]
		spared := startRuns(ctx, 5, bystander)
		struck := startRuns(ctx, 5, victim)

		Expect(cluster.Signal(ctx, victim, testcluster.AgentContainer, "KILL")).To(Succeed())

		report := must(sandbox.AwaitRuns(ctx))
		for _, id := range struck {
			Expect(report.Runs[id].Repeated).To(BeNumerically("<=", 1), id)
			Expect(report.Runs[id].Hosts).To(HaveExactElements(victim.Name, bystander.Name), id)
		}
		for _, id := range spared {
			Expect(report.Runs[id].Repeated).To(BeZero(), id)
			Expect(report.Runs[id].Hosts).To(HaveExactElements(bystander.Name), id)
		}
		settle(ctx, workload)
	})

	It("leave a deleted pod for its replacement, and repeat no step", func(ctx context.Context) {
		workload, pods := deploy(ctx, testcluster.Replicas(1), testcluster.Lingering(25))
		startRuns(ctx, 5, pods...)

		Expect(sandbox.Delete(ctx, &pods[0])).To(Succeed())

		replacement := settle(ctx, workload, pods...)[0]
		report := must(sandbox.AwaitRuns(ctx))
		Expect(report.Repeated).To(BeZero())
		Expect(report.Runs).To(HaveEach(HaveField("Hosts", HaveExactElements(pods[0].Name, replacement.Name))))
	})
})
