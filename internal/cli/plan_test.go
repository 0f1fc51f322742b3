package cli

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

const shellDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: chat}
spec:
  selector: {matchLabels: {app: chat}}
  template:
    metadata: {labels: {app: chat}}
    spec: {containers: [{name: agent, image: chat, command: [sh, start.sh]}]}
`

// offline runs a command line on standard input, with no cluster.
func offline(t *testing.T, line, input string) (stdout, stderr string, code int) {
	var out, errOut bytes.Buffer
	streams := genericiooptions.IOStreams{In: strings.NewReader(input), Out: &out, ErrOut: &errOut}
	code = Run(t.Context(), Env{IOStreams: streams}, append(strings.Fields(line), "--kubeconfig", t.TempDir()+"/absent"))
	return out.String(), errOut.String(), code
}

func TestPlanPrintsTheWorkedBudgets(t *testing.T) {
	g := NewWithT(t)
	var cases []struct {
		Name string
		Spec map[string]any
		Want struct {
			Grace, PreStop int64
			Fits           bool
		}
	}
	data, err := os.ReadFile("../controller/budget/testdata/cases.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(yaml.Unmarshal(data, &cases)).To(Succeed())
	g.Expect(cases).NotTo(BeEmpty())
	for _, c := range cases {
		c.Spec["template"] = map[string]any{"spec": map[string]any{"containers": []any{map[string]any{"name": "agent"}}}}
		spec, err := yaml.Marshal(map[string]any{"spec": c.Spec})
		g.Expect(err).NotTo(HaveOccurred())
		out, _, code := offline(t, "plan -f - -o json", fmt.Sprintf("apiVersion: %s\nkind: AgentWorkload\nmetadata: {name: a}\n%s", v1alpha1.GroupVersion, spec))
		var got v1alpha1.Budget
		g.Expect(yaml.UnmarshalStrict([]byte(out), &got)).To(Succeed(), c.Name)
		g.Expect([]int64{got.TerminationGracePeriodSeconds, got.PreStopSeconds}).To(Equal([]int64{c.Want.Grace, c.Want.PreStop}), c.Name)
		g.Expect(code).To(Equal(map[bool]int{true: 0, false: ExitUnmet}[c.Want.Fits]), c.Name)
	}
}

func TestPlanDrawsWhatConvertPrints(t *testing.T) {
	g := NewWithT(t)
	workload, _, code := offline(t, "convert -f - --name chat --p99 25s", shellDeployment+"---\n"+strings.ReplaceAll(shellDeployment, "chat", "cache"))
	g.Expect(code).To(BeZero())

	out, warnings, code := offline(t, "plan -f -", workload)
	g.Expect(code).To(BeZero())
	g.Expect(out).To(ContainSubstring("finishWindow   5s     25s      .....#########################..........\n"))
	g.Expect(out).To(MatchRegexp(`Azure spot +30s +no: runs may be cut short\nAWS spot +2m +yes\n`))
	g.Expect(warnings).To(ContainSubstring("shell as PID 1"))

	_, _, code = offline(t, "plan -f - --strict", workload)
	g.Expect(code).To(Equal(ExitUnmet))
}

func TestPlanAndConvertPrintNothingWhenTheyRefuse(t *testing.T) {
	for _, c := range []struct {
		line, want string
		code       int
	}{
		{"plan -f -", "found no AgentWorkload", ExitFailed},
		{"convert -f -", "--p99 is required", ExitUsage},
		{"convert --p99 1m", "give a file", ExitUsage},
		{"convert statefulset/chat --p99 1m", "give deployment/NAME", ExitUsage},
		{"convert -f - --p99 1m --mode Handoff", "--longest-step", ExitUsage},
		{"convert -f - --p99 1m --to deployment", "has no profile", ExitUsage},
		{"convert -f - --p99 10", "p99: must be a duration", ExitFailed},
		{"convert -f - --p99 1m --name other", `no Deployment named "other"`, ExitFailed},
	} {
		if out, message, code := offline(t, c.line, shellDeployment); out != "" || code != c.code || !strings.Contains(message, c.want) {
			t.Errorf("%s: printed %q and %q, and exited with %d; want %q and %d", c.line, out, message, code, c.want, c.code)
		}
	}
}
