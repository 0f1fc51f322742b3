//go:build e2e

package e2e

import (
	"context"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

func helm(ctx context.Context, verb string, args ...string) (string, error) {
	args = append([]string{"helm", "--", "helm", verb, "agentdrain", "-n", testcluster.OperatorNamespace, "--wait", "--timeout", testcluster.Patience.String()}, args...)
	By("helm " + verb)
	out, err := exec.CommandContext(ctx, cluster.Path("hack/with"), args...).CombinedOutput() //nolint:gosec // The spec's own arguments.
	GinkgoWriter.Print(string(out))
	return string(out), err
}

var _ = Describe("The Helm chart", Serial, func() {
	It("installs on both stores, and leaves agents and runs for the next install", func(ctx context.Context) {
		chart, kept := cluster.Path("charts/agentdrain"), []string{"crd/agentworkloads.agentdrain.dev", "pvc/agentdrain-ledger"}
		uninstall := func(ctx context.Context) {
			// On a busy machine, Helm's default wait has given up at once on a Deployment that was still being deleted.
			must(helm(ctx, "uninstall", "--cascade=foreground", "--ignore-not-found", "--wait=legacy"))
		}
		identities := func() string {
			return kubectl(ctx, append([]string{
				"-n", testcluster.OperatorNamespace, "get", "secret/agentdrain-ca",
				"-o", "jsonpath={.items[*].metadata['uid','deletionTimestamp']}",
			}, kept...)...)
		}
		before := identities()
		operator(ctx, "create", "secret", "generic", "database", "--from-literal", "url="+startPostgres(ctx))
		DeferCleanup(func(ctx context.Context) {
			deleteWorkloads(ctx)
			uninstall(ctx)
			operator(ctx, "delete", "secret/database")
			operator(ctx, append(append([]string{"label"}, kept...), "app.kubernetes.io/managed-by-")...)
			operator(ctx, append(append([]string{"annotate"}, kept...), "meta.helm.sh/release-name-", "meta.helm.sh/release-namespace-")...)
			keepingOff(ctx, testcluster.SpareNode, func() {
				kubectl(ctx, "apply", "-f", cluster.Path("dist/install.yaml"))
				operator(ctx, "rollout", "status", controller, ledger, "--timeout", testcluster.Patience.String())
			})
		})

		must(helm(ctx, "install", chart, "--take-ownership", "--force-conflicts"))
		onPostgres := []string{chart, "--set", "postgres.enabled=true,postgres.secretName=database,postgres.secretKey=url"}
		refusal, err := helm(ctx, "upgrade", onPostgres...)
		Expect(err).To(HaveOccurred())
		Expect(refusal).To(ContainSubstring("changing it moves no runs"))

		workload, pods := deploy(ctx, one, testcluster.Lingering(8), roomy)
		startRuns(ctx, 3, pods...)
		uninstall(ctx)
		Expect(kubectl(ctx, "-n", testcluster.OperatorNamespace, "get", "deployments,services", "-o", "name")).To(BeEmpty())
		Expect(must(sandbox.Report(ctx)).Completed).To(BeZero(), "the runs must be in flight")
		must(helm(ctx, "install", chart))
		Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(stayedOn(pods...)))
		Eventually(ctx, statusOf(workload)).Should(HaveField("Runs", Equal(&v1alpha1.RunCounts{Succeeded: 3})))

		By("changing to an empty Postgres, which an administrator must accept")
		operator(ctx, "delete", ledger, "--cascade=foreground")
		must(helm(ctx, "upgrade", append(onPostgres, "--wait=hookOnly")...))
		_, accept, _ := strings.Cut(awaitWrongDatabase(ctx, workload), "give up its runs with: kubectl ")
		kubectl(ctx, strings.Fields(accept)...)
		operator(ctx, "rollout", "status", controller, ledger, "--timeout", testcluster.Patience.String())
		Eventually(ctx, statusOf(workload)).Should(HaveField("Runs", Equal(&v1alpha1.RunCounts{})))
		Expect(identities()).To(Equal(before))
	})
})
