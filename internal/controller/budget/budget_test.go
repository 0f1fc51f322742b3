package budget

import (
	"flag"
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func TestWorkedCases(t *testing.T) {
	type outcome struct {
		Grace, PreStop, FinishWindow int64
		Fits                         bool
	}
	var cases []struct {
		Name string
		Spec v1alpha1.AgentWorkloadSpec
		Want outcome
	}
	g := NewWithT(t)
	text, err := os.ReadFile("testdata/cases.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(yaml.UnmarshalStrict(text, &cases)).To(Succeed())
	g.Expect(cases).NotTo(BeEmpty())
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			c.Spec.Default()
			b := Of(&c.Spec)
			shown := b.Status()
			NewWithT(t).Expect(outcome{
				Grace: shown.TerminationGracePeriodSeconds, PreStop: shown.PreStopSeconds,
				FinishWindow: int64(v1alpha1.Duration(shown.FinishWindow).Value().Seconds()), Fits: b.Shortfall == "",
			}).To(Equal(c.Want))
		})
	}
}

func parse(t *testing.T, text string) *v1alpha1.AgentWorkloadSpec {
	spec := &v1alpha1.AgentWorkloadSpec{}
	NewWithT(t).Expect(yaml.UnmarshalStrict([]byte(text), spec)).To(Succeed())
	spec.Default()
	return spec
}

func TestAShortfallShowsItsArithmetic(t *testing.T) {
	for spec, want := range map[string]string{
		"{profile: {runDuration: {p99: 1h}, longestStep: 5m}, drain: {maxGracePeriod: 2m}}": "propagation 0s + finishWindow 0s + " +
			"longestStep 5m + checkpoint 2s + cleanup 4s + margin 4s = 5m10s, but drain.maxGracePeriod allows 2m.",
		"{profile: {runDuration: {p99: 90s}}, drain: {mode: Finish, maxGracePeriod: 30s}}": "propagation 5s + finishWindow 17s + " +
			"cleanup 4s + margin 4s = 30s, which leaves 17s for runs whose p99 is 90s. Raise drain.maxGracePeriod,",
		"{profile: {runDuration: {p99: 90s}}, drain: {mode: Signal, finishWindow: 1m}}": "leaves 1m for runs whose p99 is 90s. Raise drain.finishWindow,",
	} {
		NewWithT(t).Expect(Of(parse(t, spec)).Shortfall).To(ContainSubstring(want))
	}
}

func TestDrainTimeout(t *testing.T) {
	for spec, want := range map[string]time.Duration{
		"{profile: {runDuration: {p50: 1h, p99: 1h}, longestStep: 15s}}":          10 * time.Minute,
		"{profile: {runDuration: {p50: 1h, p99: 1h}, longestStep: 585s}}":         20 * time.Minute,
		"{profile: {runDuration: {p99: 1h}}, drain: {mode: Finish}}":              0,
		"{profile: {runDuration: {p99: 1h}}, drain: {mode: Finish, timeout: 2h}}": 2 * time.Hour,
	} {
		NewWithT(t).Expect(DrainTimeout(parse(t, spec))).To(Equal(want), spec)
	}
}

func TestGraceCoversItsTermsAndKeepsUnderTheCeiling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		span := func(least int) v1alpha1.Duration {
			return v1alpha1.NewDuration(time.Duration(rapid.IntRange(least, 100_000).Draw(t, "ms")) * time.Millisecond)
		}
		spec := &v1alpha1.AgentWorkloadSpec{
			Profile: v1alpha1.Profile{RunDuration: v1alpha1.RunDuration{P99: span(1)}, LongestStep: span(1), Checkpoint: span(0), Cleanup: span(0)},
			Drain: v1alpha1.Drain{
				Mode:        rapid.SampledFrom([]v1alpha1.DrainMode{v1alpha1.Handoff, v1alpha1.Finish, v1alpha1.Signal}).Draw(t, "mode"),
				Propagation: span(0), Margin: span(0), MaxGracePeriod: span(1000),
			},
		}
		g, b := NewWithT(t), Of(spec)
		g.Expect(b.Grace).To(And(BeNumerically("<=", spec.Drain.MaxGracePeriod.Value()), Equal(b.Grace.Truncate(time.Second))))
		g.Expect(b.PreStop()).To(And(BeNumerically(">=", 0), BeNumerically("<=", b.Grace)))
		g.Expect(b.Cutoff()).To(BeNumerically(">=", min(b.SafePoint(), b.Grace)), "checkpoints come first")
		if b.Shortfall == "" {
			g.Expect(b.Cutoff()).To(BeNumerically(">=", b.Propagation+b.FinishWindow+b.SafePoint()))
		}
		if b.Propagation < spec.Drain.Propagation.Value() {
			g.Expect(b.FinishWindow).To(BeZero())
		}
	})
}
