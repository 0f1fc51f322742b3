package convert

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/cli/manifest"
)

var minute = Options{Profile: v1alpha1.Profile{RunDuration: v1alpha1.RunDuration{P99: "1m"}}}

// fixture reads a file of testdata, with pairs of texts replaced.
func fixture(g Gomega, name string, changes ...string) []manifest.Document {
	data, err := os.ReadFile("testdata/" + name) //nolint:gosec // The test names the file.
	g.Expect(err).NotTo(HaveOccurred())
	documents, err := manifest.Read(strings.NewReader(strings.NewReplacer(changes...).Replace(string(data))))
	g.Expect(err).NotTo(HaveOccurred())
	return documents
}

func deploymentOf(g Gomega, documents []manifest.Document) (deployment appsv1.Deployment) {
	g.Expect(documents[0].Decode(&deployment)).To(Succeed())
	return deployment
}

func TestAFileKeepsItsCommentsAndItsOtherDocuments(t *testing.T) {
	g := NewWithT(t)
	result, err := ToWorkload(t.Context(), fixture(g, "chat.yaml"), minute)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(result.Warnings).To(BeEmpty())
	g.Expect(string(manifest.Join(result.Documents))).To(Equal(string(manifest.Join(fixture(g, "chat-converted.yaml")))))
}

func TestTheRoundTripGivesBackTheDeployment(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		g := NewWithT(r)
		var fields strings.Builder
		for _, choices := range [][]string{
			{"replicas: 0", "replicas: 7"},
			{
				"strategy: {type: Recreate}", "strategy: {type: RollingUpdate}", "strategy: {rollingUpdate: {maxSurge: 0}}",
				"strategy: {rollingUpdate: {maxSurge: 50%, maxUnavailable: 0}}",
			},
			{"paused: true"},
			{"minReadySeconds: 5"},
			{"revisionHistoryLimit: 0"},
			{"progressDeadlineSeconds: 90", "progressDeadlineSeconds: 600"},
		} {
			fields.WriteString(rapid.SampledFrom(append(choices, "")).Draw(r, "field") + "\n  ")
		}
		value := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"no", "0.5", "1e3", "~", " a\n\n"})).Draw(r, "value")
		source := fixture(g, "chat.yaml", "replicas: 3 # one a zone", fields.String(), `"hunter2"`, fmt.Sprintf("%+q", value))

		there, err := ToWorkload(t.Context(), source, minute)
		g.Expect(err).NotTo(HaveOccurred())
		back, err := ToDeployment(t.Context(), there.Documents, "")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(deploymentOf(g, back.Documents)).To(BeComparableTo(deploymentOf(g, source)))
		g.Expect(back.Documents[2].Object).To(Equal(source[2].Object))
	})
}

func TestAFoldedPromptKeepsItsValue(t *testing.T) {
	g := NewWithT(t)
	result, err := ToWorkload(t.Context(), fixture(g, "chat.yaml", "value: |", "value: >", "   ---", "     indented\n            end"), minute)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(podOf(&result.Documents[0]).Containers[0].Env[1].Value).To(Equal("Be brief.\n  indented\nend\n"))
}

func TestTheWayBackFollowsLaterEdits(t *testing.T) {
	g := NewWithT(t)
	back, err := ToDeployment(t.Context(), fixture(g, "chat-converted.yaml", "maxSurge: 25%", "maxSurge: 2", " app: chat\n", " app: talk\n"), "")
	g.Expect(err).NotTo(HaveOccurred())
	spec := deploymentOf(g, back.Documents).Spec
	g.Expect(spec.Strategy.RollingUpdate.MaxSurge).To(HaveValue(Equal(intstr.FromInt32(2))))
	g.Expect(spec.Selector.MatchLabels).To(Equal(map[string]string{"app": "talk", "tier": "web"}))
}

func TestAWorkloadWithNoLabelsGetsASelector(t *testing.T) {
	g := NewWithT(t)
	back, err := ToDeployment(t.Context(), fixture(g, "../../../../examples/fastapi-signal/workload.yaml"), "")
	g.Expect(err).NotTo(HaveOccurred())
	spec := deploymentOf(g, back.Documents).Spec
	g.Expect(checkWhole(&spec)).To(Succeed())
	g.Expect(spec.Strategy.RollingUpdate.MaxUnavailable).To(HaveValue(Equal(intstr.FromInt32(0))))
}

func TestARefusalSaysWhyAndShowsNoValue(t *testing.T) {
	for want, changes := range map[string][]string{
		"kustomize patch":              {"        image: chat:1\n", ""},
		"does not match the template":  {"<<: *labels", "app: other"},
		`unknown field "spec.replica"`: {"replicas:", "replica:"},
		"must be of type string":       {`"hunter2"`, "[hunter2]"},
		"env[1]: Duplicate value":      {"name: PROMPT", "name: KEY"},
		"must be apps/v1":              {"apiVersion: apps/v1\n", "apiVersion: extensions/v1beta1\n"},
		"metadata.name is required":    {"metadata:\n  name: chat\n  annotations:", "metadata:"},
		"controlled by":                {"  annotations:", "  ownerReferences: [{kind: App, name: a, controller: true}]"},
		"restartPolicy must be Always": {"      containers:", "      restartPolicy: Never\n      containers:"},
		"choose one with --name":       {"'Service'", "Deployment"},
		"found no Deployment, only":    {"kind: Deployment #", "kind: StatefulSet #"},
	} {
		t.Run(want, func(t *testing.T) {
			g := NewWithT(t)
			_, err := ToWorkload(t.Context(), fixture(g, "chat.yaml", changes...), minute)
			g.Expect(err).To(MatchError(And(ContainSubstring(want), Not(ContainSubstring("hunter2")))))
		})
	}
}
