package advice

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

// specOf lays YAML over a workload in mode Signal with a grace period of 315s.
func specOf(g Gomega, changes string) *v1alpha1.AgentWorkloadSpec {
	spec := &v1alpha1.AgentWorkloadSpec{}
	const base = `{profile: {runDuration: {p99: 5m}}, drain: {mode: Signal}, template: {spec: {containers: [{name: agent}]}}}`
	g.Expect(yaml.UnmarshalStrict([]byte(base), spec)).To(Succeed())
	g.Expect(yaml.UnmarshalStrict([]byte(changes), spec)).To(Succeed())
	spec.Default()
	return spec
}

func TestWarnings(t *testing.T) {
	for template, want := range map[string]string{
		`spec: {containers: [{command: [python, app.py]}]}`:                                      "",
		`spec: {containers: [{command: [/bin/sh], args: [-c, "migrate; serve hunter2"]}]}`:       "shell as PID 1",
		`spec: {containers: [{command: [/usr/bin/env, bash, start.sh]}]}`:                        "shell as PID 1",
		`spec: {containers: [{command: [bash, -c, "exec 2>&1; serve"]}]}`:                        "shell as PID 1",
		`spec: {containers: [{command: [bash, -ec, "migrate && exec serve"]}]}`:                  "",
		`spec: {containers: [{name: agent}, {name: db, image: "cloud-sql-proxy:2"}]}`:            "",
		`spec: {initContainers: [{name: db, image: cloud-sql-proxy, restartPolicy: Always}]}`:    "",
		`spec: {containers: [{ports: [{name: a}]}, {name: db, ports: [{name: a}]}]}`:             `"db" may exit`,
		`spec: {containers: [{livenessProbe: {}}]}`:                                              "may wait 5m15s",
		`spec: {containers: [{livenessProbe: {terminationGracePeriodSeconds: 9}}]}`:              "",
		`spec: {containers: [{lifecycle: {preStop: {sleep: {seconds: 9}}}}]}`:                    "replaces the propagation sleep",
		`spec: {terminationGracePeriodSeconds: 600}`:                                             "replaced by the budget's 315",
		`spec: {terminationGracePeriodSeconds: 30}`:                                              "",
		`metadata: {labels: {sidecar.istio.io/inject: "true"}}`:                                  "Istio",
		`metadata: {labels: {istio.io/rev: a}, annotations: {sidecar.istio.io/inject: "false"}}`: "",
		`metadata: {annotations: {linkerd.io/inject: enabled}}`:                                  "Linkerd",
	} {
		g := NewWithT(t)
		warnings := Warnings(specOf(g, "template: {"+template+"}"))
		if want == "" {
			g.Expect(warnings).To(BeEmpty(), template)
		} else {
			g.Expect(warnings).To(ConsistOf(And(ContainSubstring(want), Not(ContainSubstring("hunter2")))), template)
		}
	}
}

func TestALiveDeploymentsDefaultGraceIsNoWarning(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Warnings(specOf(g, `{profile: {runDuration: {p99: 3s}}, template: {spec: {terminationGracePeriodSeconds: 30}}}`))).To(BeEmpty())
}

func TestOutcomesOnSpotNodesAndOnEviction(t *testing.T) {
	all := Disruptions()
	gke, aws, eviction := all[1], all[3], all[len(all)-1]
	for changes, want := range map[string][]Outcome{
		`{}`:                                    {CutsRuns, CutsRuns, Survives},
		`{profile: {runDuration: {p99: 105s}}}`: {CutsRuns, Survives, Survives},
		`{drain: {maxGracePeriod: 15s}}`:        {CutsRuns, CutsRuns, CutsRuns},
		`{drain: {mode: Handoff}, profile: {longestStep: 3s}}`:                        {SurvivesIfTold, Survives, Survives},
		`{drain: {mode: Handoff, maxGracePeriod: 15s}, profile: {longestStep: 3s}}`:   {Survives, Survives, Survives},
		`{drain: {mode: Handoff}, profile: {longestStep: 5m}}`:                        {RepeatsStep, RepeatsStep, Survives},
		`{drain: {mode: Handoff}, profile: {longestStep: 5m}, runs: {resume: Never}}`: {CutsRuns, CutsRuns, Survives},
	} {
		g := NewWithT(t)
		spec := specOf(g, changes)
		g.Expect([]Outcome{gke.Outcome(spec), aws.Outcome(spec), eviction.Outcome(spec)}).To(Equal(want), changes)
	}
}
