package manifest

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

const valid = `apiVersion: agentdrain.dev/v1alpha1
kind: AgentWorkload
metadata: {name: chat}
spec:
  profile: {runDuration: {p99: 1m}, longestStep: 5s}
  template:
    spec:
      containers:
      - {name: agent, image: chat, env: [{name: KEY, value: hunter2}]}
`

func TestEverySpellingOfAFileReadsTheSame(t *testing.T) {
	g := NewWithT(t)
	clean, err := Read(strings.NewReader(valid))
	g.Expect(err).NotTo(HaveOccurred())
	asJSON, err := yaml.YAMLToJSON([]byte(valid))
	g.Expect(err).NotTo(HaveOccurred())
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(valid)
	g.Expect(err).NotTo(HaveOccurred())
	for name, text := range map[string]string{
		"CRLF and a BOM":  "\ufeff" + strings.ReplaceAll("---\n"+valid+"---\n", "\n", "\r\n"),
		"UTF-16":          wide,
		"empty documents": "# top\n---\n--- # next\n" + valid + "...\n---\n",
		"a merge":         strings.Replace(valid, "{name: chat}", "{<<: {name: other}, name: chat}", 1),
		"JSON":            string(asJSON),
		"a List":          `{"apiVersion": "v1", "kind": "List", "items": [` + string(asJSON) + `]}`,
	} {
		documents, err := Read(strings.NewReader(text))
		g.Expect(err).NotTo(HaveOccurred(), name)
		g.Expect(AsOne(documents)).To(Equal(clean[0].Object), name)
	}
}

func TestAnErrorNamesItsCauseAndShowsNoValue(t *testing.T) {
	for _, c := range []struct{ old, with, want string }{
		{"hunter2", "*hunter2", "unknown anchor"},
		{"hunter2", "{{ hunter2 }}", "Helm template"},
		{"hunter2", "!!int hunter2", "cannot decode"},
		{"hunter2", "[hunter2]", "env[0].value: must be of type string"},
		{"hunter2", strings.Repeat("a", maxBytes), "over the limit"},
		{"hunter2}]}\n", "a}]}\n---\na: b\n c: d\n", "line 12"},
		{"hunter2}]}\n", "a}]}\n...\n" + valid, "between documents"},
		{"image: chat", "image: a, image: b", `"image" already defined`},
		{"kind: AgentWorkload\n", "", "needs an apiVersion and a kind"},
		{"v1alpha1", "v1", "must be agentdrain.dev/v1alpha1"},
		{"longestStep", "longeststep", `unknown field "spec.profile.longeststep"`},
		{"{name: chat}", "{name: chat, label: a}", `unknown field "metadata.label"`},
		{"{name: chat}", "{name: Chat}", "metadata.name: a lowercase"},
		{"{name: chat}", "{name: " + strings.Repeat("a", 64) + "}", "at most 63"},
		{", longestStep: 5s", "", "spec.profile.longestStep: longestStep is required"},
		{"p99: 1m", "p99: 1d", "spec.profile.runDuration.p99: must be a duration"},
		{"      containers:", "      hostNetwork: true\n      containers:", "hostNetwork must be false"},
	} {
		t.Run(c.want, func(t *testing.T) {
			documents, err := Read(strings.NewReader(strings.Replace(valid, c.old, c.with, 1)))
			if err == nil {
				_, err = documents[0].Admit(t.Context())
			}
			NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(c.want), Not(ContainSubstring("hunter2")))))
		})
	}
}
