//go:build e2e

package e2e

import (
	"context"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/test/testcluster"
)

var _ = Describe("The plugin, run by kubectl,", func() {
	It("shows, restarts, stops and retries", func(ctx context.Context) {
		GinkgoT().Setenv("PATH", cluster.Path("bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
		plugin := func(args ...string) string {
			GinkgoHelper()
			out := kubectl(ctx, append([]string{"agentdrain", "-n", sandbox.Namespace}, args...)...)
			GinkgoWriter.Printf("%v\n%s", args, out)
			return out
		}
		workload, pods := deploy(ctx, one, roomy, testcluster.Steps(600))
		name, ids := workload.Name, startRuns(ctx, 2, pods...)
		Expect(plugin("status", name)).To(MatchRegexp(pods[0].Name + ` +\w+ +true +Accepting +2 `))

		plugin("rollout", "restart", name)
		Expect(plugin("rollout", "status", name, "--drained", "--timeout", testcluster.Patience.String())).To(ContainSubstring("Rolled out"))
		successor := settle(ctx, workload, pods...)[0].Name
		Expect(plugin("runs", name, "--state", "Running")).To(MatchRegexp(ids[0] + ` .* Running .* ` + successor))

		Expect(plugin("stop", name, "--all")).To(ContainSubstring("Stopped 2 runs."))
		Expect(plugin("describe", name, ids[0])).To(MatchRegexp(`(?s)Handoff.*Held +Stopped`))
		Expect(plugin("retry", name, "--all")).To(ContainSubstring("Retried 2 runs."))
		Eventually(ctx, describeRun(settle(ctx, workload)[0], ids[0])).Should(HaveField("State", BeEquivalentTo("Running")))

		By("passing the ledger's refusals and payloads through the API server's proxy")
		_, err := cluster.Kubectl(ctx, "agentdrain", "-n", sandbox.Namespace, "cancel", name, "absent")
		Expect(err).To(MatchError(And(ContainSubstring("exit status 4"), ContainSubstring(`there is no run "absent"`))))
		plugin("submit", name, "a/b c", "--handler", "nobody", "--data", "<html>")
		Expect(plugin("read", name, "a/b c", "input")).To(Equal("<html>"))
		for _, id := range ids {
			Expect(plugin("cancel", name, id)).To(ContainSubstring("Cancelled"))
		}
	})
})
