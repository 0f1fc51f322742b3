package integration

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/ledger"
	"github.com/agentdrain/agentdrain/internal/ledger/server"
)

// captures returns the first group of each match in a file.
func captures(path, pattern string) (found []string) {
	GinkgoHelper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(must(os.ReadFile(path))), -1) { //nolint:gosec // A file of this repository.
		found = append(found, match[1])
	}
	Expect(found).NotTo(BeEmpty(), "%s has no %s", path, pattern)
	return found
}

var _ = Describe("Monitoring", func() {
	const alertTests = "testdata/alerts.yaml"

	It("has a test and a runbook entry for each alert", func() {
		alerts := captures(monitoringDir+"rules.yaml", `alert: (\w+)`)
		Expect(captures(alertTests, `alertname="(\w+)"`)).To(ContainElements(alerts))
		Expect(captures("../../docs/runbook.md", `### (Agentdrain\w+)`)).To(ConsistOf(alerts))
	})

	It("fires each alert when it should, and not before", func() {
		promtool := exec.CommandContext(ctx, prometheusProgram("promtool"), "test", "rules", "alerts.yaml") //nolint:gosec // Our own tool.
		promtool.Dir = GinkgoT().TempDir()
		writeRules(promtool.Dir)
		Expect(os.CopyFS(promtool.Dir, os.DirFS(filepath.Dir(alertTests)))).To(Succeed())
		out, err := promtool.CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", out)
	})

	It("answers every query of the dashboard, and KEDA's from zero replicas", func() {
		program := prometheusProgram("prometheus")
		w := newWorld()
		prometheus := startPrometheus(program, map[string][]http.Handler{
			// The second has no term, like a standby.
			"agentdrain-ledger":     {w.ledger.Server.Metrics(), server.New(new(ledger.Ledger), nil, nil, nil).Metrics()},
			"agentdrain-controller": {promhttp.HandlerFor(metrics.Registry, promhttp.HandlerOpts{})},
		})
		fill := strings.NewReplacer(
			"$namespace", w.key.Namespace, "$workload", w.key.Name, "$__rate_interval", "5m",
			`"agents"`, `"`+w.key.Namespace+`"`, `"researcher"`, `"`+w.key.Name+`"`,
		).Replace
		await := func(query string, values OmegaMatcher) {
			GinkgoHelper()
			Eventually(prometheus.query).WithArguments(fill(query)).Should(values, query)
		}
		const ours = `{namespace="$namespace", workload="$workload"}`
		demand := captures("../../docs/monitoring.md", `(?s)query: >-\n(.*?)\n *threshold:`)[0]

		By("scaling from zero")
		w.deploy(0)
		await("agentdrain_ledger_active", ConsistOf(0.0, 1.0))
		await(demand, ConsistOf(0.0))
		token := w.operatorToken()
		for _, run := range []string{"first&key=thread", "second&key=thread", "other"} {
			w.mustCall(token, "POST submit?handler="+stepsHandler+"&run="+run, "")
		}
		await("sum(agentdrain_runs"+ours+")", ConsistOf(3.0))
		await(demand, ConsistOf(2.0))
		await(`agentdrain_oldest_pending_run_age_seconds`+ours, ConsistOf(BeNumerically(">", 0)))
		w.change(replicas(1))
		w.settle()
		await("agentdrain_runs_waiting"+ours, ConsistOf(0.0))
		await(demand, ConsistOf(2.0))

		By("a mistyped handler, which more pods would not help")
		w.mustCall(token, "POST submit?handler=stesp&run=mistyped", "")
		await("agentdrain_runs_unhandled"+ours, ConsistOf(1.0))
		await(demand, ConsistOf(2.0))
		Eventually(w.conditions).Should(haveCondition(v1alpha1.ConditionRunsHealthy, metav1.ConditionFalse, v1alpha1.ReasonRunsUnhandled, `"mistyped" for the handler "stesp"`))

		By("a rollout and a crash")
		w.change(image("agent:v2"))
		pods := w.settle()
		await("agentdrain_handoff_duration_seconds_count"+ours, ConsistOf(2.0))
		await("agentdrain_steps_repeated_total"+ours, ConsistOf(0.0))
		w.change(replicas(2))
		w.settle()
		w.node.pod(pods[0]).sidecar.Loopback.Close()
		await("agentdrain_steps_repeated_total"+ours, ConsistOf(2.0))
		await(`ALERTS{alertname="AgentdrainAgentCrashing", namespace="$namespace"}`, ConsistOf(1.0))
		await(`ALERTS{alertname=~"AgentdrainLedgerDown|AgentdrainControllerDown"}`, BeEmpty())

		By("the dashboard")
		var dashboard struct {
			Templating struct {
				List []struct{ Type, Query string }
			}
			Panels []struct {
				Title   string
				Targets []struct{ Expr string }
			}
		}
		Expect(json.Unmarshal(must(os.ReadFile(monitoringDir+"dashboard.json")), &dashboard)).To(Succeed())
		Expect(dashboard.Panels).NotTo(BeEmpty())
		for _, panel := range dashboard.Panels {
			expected := BeNumerically(">", 0)
			switch panel.Title {
			case "Ended runs", "Runs waiting for a pod", "Oldest Pending run", "Forced kills", "Unknown effects", "Fenced writes", "Refusals",
				"Hung runs", "Ledgers on the wrong database":
				expected = BeNumerically(">=", 0)
			}
			Expect(panel.Targets).NotTo(BeEmpty())
			for _, target := range panel.Targets {
				await(target.Expr, ContainElement(expected))
			}
		}
		for _, variable := range dashboard.Templating.List {
			if variable.Type == "query" {
				call := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(variable.Query)
				Expect(prometheus.labelValues(fill(call[1]), call[2])).To(ConsistOf(fill("$" + call[2])))
			}
		}

		By("deleting the workload")
		Expect(api.Delete(ctx, w.workload())).To(Succeed())
		await("agentdrain_workload_condition"+ours, BeEmpty())
	})
})
