//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

var _ = Describe("Moving a live Deployment over", func() {
	It("by the steps of docs/migrating.md drops no request and cuts no run", func(ctx context.Context) {
		const p99, propagation = 3 * time.Second, 5 * time.Second
		kubectl := func(args ...string) { GinkgoHelper(); must(sandbox.Kubectl(ctx, args...)) }

		// This app drops its runs on SIGTERM, so only the steps can save them. No change to a Service
		// moves a connection that is kept alive, so it closes them, as the page says that it must.
		deployment := testcluster.AsDeployment(must(sandbox.WorkloadFrom("examples/fastapi-signal/workload.yaml",
			one, testcluster.Steps(1), testcluster.Env("DRAIN_DEADLINE_SECONDS", "0"),
			testcluster.Agent(func(c *corev1.Container) { c.Args = append(c.Args, "--header", "connection:close") }))))
		name := deployment.Name
		Expect(sandbox.Create(ctx, deployment)).To(Succeed())
		kubectl("expose", "deployment", name, "--port", fmt.Sprint(testcluster.AgentPort))
		kubectl("autoscale", "deployment", name, "--min", "1", "--max", "2")
		old := must(sandbox.AwaitPods(ctx, 1))

		address := must(stored[corev1.Service](name)(ctx)).Spec.ClusterIP
		outside, client := startOutsider(ctx, testcluster.QuirkyAgentImage, "/traffic", fmt.Sprint("http://", address, ":", testcluster.AgentPort))
		outcomes := getJSON[map[string]int](outside, client, "/outcomes")
		const accepted = "202 Accepted"
		// What fails before this is the new Service, which the proxies have yet to learn.
		Eventually(ctx, outcomes).Should(HaveKeyWithValue(accepted, BeNumerically(">", 20)))
		failures := func(g Gomega, ctx context.Context) map[string]int {
			counts, err := outcomes(ctx)
			g.Expect(err).NotTo(HaveOccurred())
			delete(counts, accepted)
			return counts
		}
		before := failures(Default, ctx)

		By("converting the Deployment, and starting the workload beside it")
		plugin := func(args ...string) []byte {
			GinkgoHelper()
			command := exec.CommandContext(ctx, cluster.Path("bin/kubectl-agentdrain"), args...) //nolint:gosec // The checkout's own program.
			command.Stderr = GinkgoWriter
			return must(command.Output())
		}
		file := filepath.Join(GinkgoT().TempDir(), "workload.yaml")
		Expect(os.WriteFile(file, plugin("-n", sandbox.Namespace, "convert", "deployment/"+name, "--p99", p99.String()), 0o600)).To(Succeed())
		plugin("plan", "-f", file, "--strict")
		kubectl("apply", "-f", file)
		kubectl("wait", "aw/"+name, "--for", "condition=Ready", "--timeout", "10m")
		Expect(stored[autoscalingv2.HorizontalPodAutoscaler](name)(ctx)).To(HaveField("Spec.ScaleTargetRef.Kind", "AgentWorkload"))

		By("taking the old pods out of the Service, and letting them finish")
		kubectl("patch", "service", name, "-p", fmt.Sprintf(`{"spec": {"selector": {%q: %q}}}`, v1alpha1.WorkloadLabel, name))
		Consistently(ctx, failures).WithTimeout(propagation + p99).Should(Equal(before))

		By("deleting the Deployment")
		kubectl("delete", "deployment", name, "--cascade=foreground")
		settle(ctx, must(stored[v1alpha1.AgentWorkload](name)(ctx)), old...)
		Eventually(ctx, outcomes).Should(HaveKeyWithValue(accepted, BeNumerically(">", must(outcomes(ctx))[accepted]+20)))
		Expect(failures(Default, ctx)).To(Equal(before))

		var started, ended []string
		for _, event := range must(sandbox.Events(ctx)) {
			if event.Source == old[0].Name && event.End {
				ended = append(ended, event.Run)
			} else if event.Source == old[0].Name {
				started = append(started, event.Run)
			}
		}
		Expect(started).NotTo(BeEmpty())
		Expect(slices.Sorted(slices.Values(ended))).To(Equal(slices.Sorted(slices.Values(started))))
	})
})
