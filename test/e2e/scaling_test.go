//go:build e2e

package e2e

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

var _ = Describe("Scaling", func() {
	It("takes idle pods first, keeps runs at zero replicas, and goes on with them", func(ctx context.Context) {
		workload, pods := deploy(ctx, testcluster.Replicas(4), testcluster.Lingering(35), roomy)
		must(sandbox.StartRuns(ctx, 3, pods[1]))
		startRuns(ctx, 7, pods[2])

		must(sandbox.Kubectl(ctx, "scale", "aw/"+workload.Name, "--replicas", "2"))
		Expect(testcluster.Names(must(sandbox.AwaitPods(ctx, 2)))).To(Equal(testcluster.Names(pods[1:3])))

		must(sandbox.Kubectl(ctx, "scale", "aw/"+workload.Name, "--replicas", "0"))
		must(sandbox.AwaitPods(ctx, 0))
		Eventually(ctx, statusOf(workload)).Should(HaveField("Runs", Equal(&v1alpha1.RunCounts{Pending: 10})))

		must(sandbox.Kubectl(ctx, "scale", "aw/"+workload.Name, "--replicas", "1"))
		Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(HaveField("Hosts", HaveLen(2))))
	})

	It("serves a real HorizontalPodAutoscaler, and a PodDisruptionBudget with maxUnavailable", func(ctx context.Context) {
		workload, _ := deploy(ctx, one, func(s *spec) { s.Drain.Propagation = "30s" })
		must(sandbox.Kubectl(ctx, "autoscale", "aw/"+workload.Name, "--min", "2", "--max", "3", "--cpu", "80%"))
		pods := must(sandbox.AwaitPods(ctx, 2))
		// The cluster has no metrics. An HPA that asks for them has accepted the selector.
		Eventually(ctx, stored[autoscalingv2.HorizontalPodAutoscaler](workload.Name)).
			Should(HaveField("Status", And(counted("CurrentReplicas", 2), HaveField("Conditions", ContainElement(HaveField("Reason", "FailedGetResourceMetric"))))))

		must(sandbox.Kubectl(ctx, "create", "pdb", workload.Name, "--max-unavailable", "1", "--selector", v1alpha1.WorkloadLabel+"="+workload.Name))
		Eventually(ctx, stored[policyv1.PodDisruptionBudget](workload.Name)).
			Should(HaveField("Status", And(counted("ExpectedPods", 2), counted("DisruptionsAllowed", 1))))
		// With no replacement, the budget stays spent.
		must(sandbox.Kubectl(ctx, "create", "quota", "full", "--hard", "pods=2"))
		Expect(sandbox.Evict(ctx, pods[0])).To(Succeed())
		Expect(sandbox.Evict(ctx, pods[1])).To(MatchError(apierrors.IsTooManyRequests, "IsTooManyRequests"))
	})

	It("drains a deleted workload, and resumes its runs when it is created again", func(ctx context.Context) {
		changes := []testcluster.Change{two, testcluster.Lingering(15), roomy}
		workload, pods := deploy(ctx, changes...)
		startRuns(ctx, 3, pods...)
		Expect(sandbox.Delete(ctx, workload)).To(Succeed())
		must(sandbox.AwaitPods(ctx, 0))
		deploy(ctx, changes...)
		Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(HaveField("Hosts", HaveLen(2))))
	})
})
