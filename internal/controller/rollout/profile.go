package rollout

import (
	"fmt"
	"strings"
	"time"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/run"
)

// runsForMedian is how many runs it takes before their median says anything.
const runsForMedian = 10

func observed(seen run.Observed) *v1alpha1.Observed {
	if seen == (run.Observed{}) {
		return nil
	}
	text := func(d time.Duration) string {
		if d <= 0 {
			return ""
		}
		return string(v1alpha1.NewDuration(max(d, time.Millisecond)))
	}
	return &v1alpha1.Observed{
		Runs: int64(seen.Runs), P50: text(seen.RunP50), P99: text(seen.RunP99),
		LongestStep: text(seen.LongestStep), Checkpoint: text(seen.LongestCheckpoint),
	}
}

// timing is a field of the profile, beside what real runs did.
type timing struct {
	field          string
	declared, seen v1alpha1.Duration
}

func (t timing) exceeded() bool { return t.declared != "" && t.seen.Value() > t.declared.Value() }

func profileAccuracy(spec *v1alpha1.AgentWorkloadSpec, seen *v1alpha1.Observed) *verdict {
	if seen == nil {
		return because(v1alpha1.ReasonNothingObserved, "No run has been timed yet. Only runs that use an SDK are.")
	}
	profile := &spec.Profile
	p50 := timing{"runDuration.p50", profile.RunDuration.P50, v1alpha1.Duration(seen.P50)}
	p99 := timing{"runDuration.p99", profile.RunDuration.P99, v1alpha1.Duration(seen.P99)}
	timings := []timing{p99}
	if seen.Runs >= runsForMedian {
		timings = []timing{p50, p99}
	}
	if spec.Drain.Mode == v1alpha1.Handoff {
		timings = append(timings,
			timing{"longestStep", profile.LongestStep, v1alpha1.Duration(seen.LongestStep)},
			timing{"checkpoint", profile.Checkpoint, v1alpha1.Duration(seen.Checkpoint)})
	}
	var findings, advice []string
	for _, t := range timings {
		if !t.exceeded() {
			continue
		}
		suggested := withHeadroom(t.seen.Value())
		if t == p50 && !p99.exceeded() {
			// The API server would refuse a p50 above p99.
			suggested = min(suggested, p99.declared.Value())
		}
		findings = append(findings, fmt.Sprintf("%s was %s, above the declared %s", t.field, t.seen, t.declared))
		advice = append(advice, fmt.Sprintf("%s: %s", t.field, v1alpha1.NewDuration(suggested)))
	}
	if len(findings) == 0 {
		return because(v1alpha1.ReasonWithinProfile, "The timings in status.observed are within the profile.")
	}
	return because(v1alpha1.ReasonProfileExceeded, "In real runs %s. In spec.profile, declare %s.",
		strings.Join(findings, "; "), strings.Join(advice, ", "))
}

// withHeadroom adds a quarter, and rounds up to a figure that a person would write.
func withHeadroom(d time.Duration) time.Duration {
	d += d / 4
	unit := time.Second
	switch {
	case d > 5*time.Minute:
		unit = time.Minute
	case d > time.Minute:
		unit = 10 * time.Second
	}
	return (d + unit - 1).Truncate(unit)
}
