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

// awaitWrongDatabase returns the message with which a workload is stalled.
func awaitWrongDatabase(ctx context.Context, workload *v1alpha1.AgentWorkload) string {
	GinkgoHelper()
	stall := awaitCondition(ctx, workload, v1alpha1.ConditionStalled, metav1.ConditionTrue)
	Expect(stall.Reason).To(Equal(v1alpha1.ReasonWrongDatabase))
	return stall.Message
}

var _ = Describe("The Postgres installer, applied over SQLite", Serial, func() {
	It("serves nothing, and the runs wait until their own database is back", func(ctx context.Context) {
		operator(ctx, "create", "secret", "generic", "agentdrain-postgres", "--from-literal", "uri="+startPostgres(ctx))
		DeferCleanup(func(ctx context.Context) {
			keepingOff(ctx, testcluster.SpareNode, func() { reinstall(ctx, "dist/install.yaml") })
			operator(ctx, "delete", "secret/agentdrain-postgres", "pdb/agentdrain-ledger", "pdb/agentdrain-controller", "--ignore-not-found")
		})
		inOperator := func(args ...string) func() (string, error) {
			return func() (string, error) {
				return cluster.Kubectl(ctx, append([]string{"-n", testcluster.OperatorNamespace}, args...)...)
			}
		}
		ledgers := []string{"get", "pods", "-l", "app.kubernetes.io/name=agentdrain-ledger", "-o"}
		workload, pods := deploy(ctx, one, testcluster.Lingering(15), roomy)
		onSQLite := must(inOperator(append(ledgers, "jsonpath={.items[*].metadata.name}")...)())

		kubectl(ctx, "apply", "-f", cluster.Path("dist/install-postgres.yaml"))
		Eventually(ctx, inOperator("get", "events", "--field-selector", "reason=WrongDatabase")).
			Should(MatchRegexp(`on the empty Postgres database \w+, but this cluster's runs are in the SQLite database`))
		ids := startRuns(ctx, 3, pods...)
		ready := `jsonpath={.items[?(@.status.containerStatuses[0].ready==true)].metadata.name}`
		Expect(inOperator(append(ledgers, ready)...)()).To(Equal(onSQLite))

		By("stopping the SQLite ledger too")
		operator(ctx, "delete", ledger, "--cascade=foreground")
		Expect(must(sandbox.Report(ctx)).Completed).To(BeZero(), "the runs must be in flight")
		kubectl(ctx, "apply", "-f", cluster.Path("dist/install-postgres.yaml"))
		Expect(awaitWrongDatabase(ctx, workload)).To(ContainSubstring("empty Postgres database"))

		By("applying the SQLite installer over that")
		kubectl(ctx, "apply", "-f", cluster.Path("dist/install.yaml"))
		Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(stayedOn(pods...)))
		for _, id := range ids {
			Eventually(ctx, describeRun(pods[0], id)).Should(And(HaveField("State", BeEquivalentTo("Succeeded")), counted("Epoch", 1)))
		}
		awaitCondition(ctx, workload, v1alpha1.ConditionReady, metav1.ConditionTrue)
	})
})
