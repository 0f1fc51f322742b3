//go:build e2e

package e2e

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/agentdrain/agentdrain/test/testcluster"
)

// graphResult is the result of a run of examples/langgraph-js.
type graphResult struct{ Output struct{ Notes []int } }

var _ = Describe("A LangGraph.js graph with the Postgres saver", func() {
	It("runs no node twice in a rollout, and only the node in flight after a kill", func(ctx context.Context) {
		workload, pods := deploy(ctx, one, roomy, sandbox.Blocking(8), testcluster.Steps(1000), testcluster.Env("DATABASE_URL", startPostgres(ctx)),
			testcluster.Image("agentdrain.local/langgraph-js:dev"),
			testcluster.Agent(func(c *corev1.Container) { c.Args = []string{"/langgraph-js.mjs"} }))

		By("rolling out under runs that are too long to end first")
		ids := startRuns(ctx, 3, pods...)
		// Only the short runs below are to block.
		Expect(sandbox.Release(ctx, ids...)).To(Succeed())
		Expect(sandbox.Redeploy(ctx, workload)).To(Succeed())
		pod := settle(ctx, workload, pods...)[0]
		for _, id := range ids {
			Eventually(ctx, sandbox.Report).Should(HaveField("Runs", HaveKeyWithValue(id, stayedOn(pods[0], pod))))
			Expect(describeRun(pod, id)(ctx)).To(And(counted("Handoffs", 1), counted("Epoch", 2)))
		}
		Expect(sandbox.Report(ctx)).To(counted("Repeated", 0))

		By("killing the agent under those, and under runs that will end")
		short := []string{startQuirky(ctx, pod, 8), startQuirky(ctx, pod, 8)}
		must(sandbox.AwaitSteps(ctx, 2))
		Expect(cluster.Signal(ctx, pod, testcluster.AgentContainer, "KILL")).To(Succeed())
		Eventually(ctx, current(pod)).Should(haveRestarted("ContainerStatuses", 1))
		Expect(sandbox.Release(ctx, short...)).To(Succeed())
		before := must(sandbox.Report(ctx))
		for _, id := range short {
			Expect(getJSON[graphResult](sandbox, pod, "/runs/"+id+"/result")(ctx)).To(HaveField("Output.Notes", HaveExactElements(0, 1, 2, 3, 4, 5, 6, 7)))
			Expect(describeRun(pod, id)(ctx)).To(And(counted("Epoch", 2), counted("Handoffs", 0)))
		}
		for _, id := range ids {
			Eventually(ctx, sandbox.Report).Should(HaveField("Runs", HaveKeyWithValue(id, HaveField("Done", BeNumerically(">", before.Runs[id].Done)))))
		}
		Expect(must(sandbox.Report(ctx)).Runs).To(HaveEach(HaveField("Repeated", BeNumerically("<=", 1))))
	})
})
