//go:build e2e

package e2e

import (
	"context"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

var _ = Describe("A rollout", func() {
	It("gives steady traffic through the Service no error", func(ctx context.Context) {
		workload, old := deploy(ctx, two, testcluster.Steps(0))
		url := expose(ctx, workload)
		outside, client := startOutsider(ctx, testcluster.QuirkyAgentImage, "/traffic", url)
		outcomes := getJSON[map[string]int](outside, client, "/outcomes")
		// What fails before this is the new Service, which the proxies have yet to learn.
		Eventually(ctx, outcomes).Should(HaveKeyWithValue("200 OK", BeNumerically(">", 20)))
		before := must(outcomes(ctx))

		Expect(sandbox.Redeploy(ctx, workload)).To(Succeed())
		settle(ctx, workload, old...)

		after := must(outcomes(ctx))
		Expect(after["200 OK"]).To(BeNumerically(">", before["200 OK"]+50))
		delete(before, "200 OK")
		delete(after, "200 OK")
		Expect(after).To(Equal(before))
	})

	It("moves long runs at once, lets short ones finish, and refuses starts after propagation", func(ctx context.Context) {
		workload, old := deploy(ctx, one, testcluster.Lingering(40), func(s *spec) { s.Drain.FinishWindow = "1h" })
		var short, long []string
		for range 6 {
			short = append(short, startQuirky(ctx, old[0], 40, "expected=1m"))
		}
		for range 2 {
			long = append(long, startQuirky(ctx, old[0], 45, "expected=2h"))
		}
		Expect(sandbox.Redeploy(ctx, workload)).To(Succeed())

		Eventually(ctx, statusOf(workload)).Should(HaveField("Draining", ConsistOf(HaveField("Runs", HaveValue(BeEquivalentTo(6))))))
		Eventually(ctx, func() error {
			return sandbox.Request(old[0], http.MethodPost, "/runs/"+sandbox.NewRun(0)).Param("steps", "0").Do(ctx).Error()
		}).Should(HaveField("ErrStatus", And(counted("Code", http.StatusServiceUnavailable), counted("Details.RetryAfterSeconds", 1))))

		report := expectNothingRepeated(ctx)
		fresh := settle(ctx, workload, old...)
		for _, id := range short {
			Expect(report.Runs[id]).To(stayedOn(old[0]))
		}
		for _, id := range long {
			Expect(report.Runs[id]).To(stayedOn(old[0], fresh[0]))
		}
		Expect(recordOf(ctx, workload, old[0])).To(And(counted("HandedOff", 2), counted("Refused", 1), counted("Orphaned", 0)))
	})

	It("stalls on code that cannot continue a checkpoint, and every run completes on the old", func(ctx context.Context) {
		workload, old := deploy(ctx, two, testcluster.Lingering(35))
		startRuns(ctx, 3, old...)
		Expect(sandbox.Edit(ctx, workload, testcluster.Env("REJECT", "yes"))).To(Succeed())
		Expect(awaitCondition(ctx, workload, v1alpha1.ConditionStalled, metav1.ConditionTrue).Reason).To(Equal(v1alpha1.ReasonRunsRejected))
		expectNothingRepeated(ctx)
		Eventually(ctx, statusOf(workload)).Should(HaveField("Runs", Equal(&v1alpha1.RunCounts{Succeeded: 6})))
	})

	Context("in mode Finish", func() {
		finish := func(s *spec) { s.Drain.Mode = v1alpha1.Finish }
		gauge := func(s *spec) {
			s.Drain.InFlight = &v1alpha1.Gauge{Port: testcluster.AgentPort, Metric: "runs_in_flight"}
			s.Drain.Notify = &v1alpha1.Endpoint{Port: testcluster.AgentPort, Path: "/stop"}
			testcluster.Image(testcluster.PlainAgentImage)(s)
		}
		redeploy := func(ctx context.Context, workload *v1alpha1.AgentWorkload, _ corev1.Pod) {
			Expect(sandbox.Redeploy(ctx, workload)).To(Succeed())
		}
		evict := func(ctx context.Context, _ *v1alpha1.AgentWorkload, pod corev1.Pod) {
			Expect(sandbox.Delete(ctx, &pod)).To(Succeed())
		}

		DescribeTable("cuts no run", func(ctx context.Context, counting testcluster.Change, refusal int,
			strike func(context.Context, *v1alpha1.AgentWorkload, corev1.Pod),
		) {
			workload, old := deploy(ctx, one, sandbox.Blocking(35), finish, counting)
			startRuns(ctx, 3, old...)
			strike(ctx, workload, old[0])
			Eventually(ctx, statusOf(workload)).Should(HaveField("Draining", ConsistOf(HaveField("Runs", HaveValue(BeEquivalentTo(3))))))
			if refusal != 0 {
				By("seeing that the worker was notified")
				// A late run may be accepted before the worker is notified, and must not hold the pod for ever.
				Expect(sandbox.Release(ctx, "late")).To(Succeed())
				Eventually(ctx, func() error { return sandbox.Request(old[0], http.MethodPost, "/runs/late").Do(ctx).Error() }).
					Should(counted("ErrStatus.Code", refusal))
			}
			Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(stayedOn(old[0])))
			settle(ctx, workload, old...)
		},
			Entry("counted by the SDK", roomy, 0, redeploy),
			Entry("counted by a gauge", gauge, http.StatusGone, redeploy),
			Entry("counted by a gauge, and nor does a deletion", gauge, http.StatusGone, evict),
		)
	})

	It("in mode Signal lets an unmodified FastAPI app finish its runs", func(ctx context.Context) {
		workload, old := deployFrom(ctx, "examples/fastapi-signal/workload.yaml", one, sandbox.Blocking(45))
		Expect(old[0].Spec.InitContainers).To(BeEmpty())
		startRuns(ctx, 3, old...)
		Expect(sandbox.Redeploy(ctx, workload)).To(Succeed())
		Eventually(ctx, current(old[0])).Should(HaveField("DeletionTimestamp", Not(BeNil())))
		Expect(must(sandbox.Report(ctx)).Completed).To(BeZero())
		Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(stayedOn(old[0])))
		settle(ctx, workload, old...)
	})
})
