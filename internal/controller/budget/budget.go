// Package budget turns a workload's profile into the timings of a drain.
package budget

import (
	"fmt"
	"strings"
	"time"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

const (
	// shortRun is the longest that Handoff waits, by default, for a run that it could move.
	shortRun          = 30 * time.Second
	leastDrainTimeout = 10 * time.Minute
)

// Budget is a grace period and its terms. A term that the mode does not count is zero.
type Budget struct {
	Mode         v1alpha1.DrainMode
	Propagation  time.Duration
	FinishWindow time.Duration
	LongestStep  time.Duration
	Checkpoint   time.Duration
	Cleanup      time.Duration
	Margin       time.Duration
	// Grace is a whole number of seconds.
	Grace time.Duration
	// Shortfall shows, with the arithmetic, why runs could be cut short. It is empty when none can.
	Shortfall string
}

// Of works out the budget of a spec that has its defaults.
func Of(spec *v1alpha1.AgentWorkloadSpec) Budget {
	return under(spec, spec.Drain.MaxGracePeriod.Value(), "drain.maxGracePeriod")
}

// Shortened is the budget of pods to which admission gave less grace than the spec's budget asked for.
func Shortened(spec *v1alpha1.AgentWorkloadSpec, granted time.Duration) Budget {
	// A ceiling of zero would mean none, and the kubelet gives a pod at least a second.
	return under(spec, max(granted, time.Second), "the cluster's limit")
}

// under works out a budget below a ceiling, which messages call by the given name.
func under(spec *v1alpha1.AgentWorkloadSpec, ceiling time.Duration, ceilingName string) Budget {
	b := Budget{
		Mode:         spec.Drain.Mode,
		Propagation:  spec.Drain.Propagation.Value(),
		FinishWindow: finishWindow(spec),
		Cleanup:      spec.Profile.Cleanup.Value(),
		Margin:       spec.Drain.Margin.Value(),
	}
	if b.Mode == v1alpha1.Handoff {
		b.LongestStep = spec.Profile.LongestStep.Value()
	}
	if b.Mode != v1alpha1.Finish {
		b.Checkpoint = spec.Profile.Checkpoint.Value()
	}
	b.Grace = max(ceilSecond(b.sum()), time.Second)
	ceiling = ceiling.Truncate(time.Second)
	if ceiling > 0 && ceiling < b.Grace {
		b.Grace = ceiling
		b.FinishWindow = max(0, b.FinishWindow-(b.sum()-ceiling))
		b.Propagation = max(0, b.Propagation-(b.sum()-ceiling))
	}
	b.Shortfall = b.shortfall(spec, ceilingName)
	return b
}

func finishWindow(spec *v1alpha1.AgentWorkloadSpec) time.Duration {
	runs := spec.Profile.RunDuration
	switch {
	case spec.Drain.FinishWindow != "":
		return spec.Drain.FinishWindow.Value()
	case spec.Drain.Mode != v1alpha1.Handoff:
		return runs.P99.Value()
	case runs.P50.Value() > shortRun:
		return 0
	default:
		return min(runs.P99.Value(), shortRun)
	}
}

func (b Budget) shortfall(spec *v1alpha1.AgentWorkloadSpec, ceilingName string) string {
	p99 := spec.Profile.RunDuration.P99
	switch {
	case b.sum() > b.Grace:
		return fmt.Sprintf("%s, but %s allows %s. Raise it, or shorten those terms.",
			b.Arithmetic(), ceilingName, text(b.Grace))
	case b.Mode == v1alpha1.Handoff || b.FinishWindow >= p99.Value():
		return ""
	}
	limit := "drain.finishWindow"
	if b.FinishWindow < finishWindow(spec) {
		limit = ceilingName
	}
	return fmt.Sprintf("%s, which leaves %s for runs whose p99 is %s. Raise %s, or checkpoint them with mode Handoff.",
		b.Arithmetic(), text(b.FinishWindow), p99, limit)
}

func (b Budget) sum() time.Duration {
	return b.Propagation + b.FinishWindow + b.SafePoint() + b.Cleanup + b.Margin
}

// SafePoint is the time that a run needs to get out.
func (b Budget) SafePoint() time.Duration { return b.LongestStep + b.Checkpoint }

// Cutoff is how long runs may go on once Kubernetes has begun to stop their pod.
func (b Budget) Cutoff() time.Duration {
	return CutoffWithin(b.Grace, b.Cleanup+b.Margin, b.SafePoint())
}

// CutoffWithin is how much of the time that a pod has left goes to its runs. The reserve for
// cleanup and margin is set aside only after the runs have what they need. That may be all of
// the time, since the kubelet still waits two seconds between SIGTERM and SIGKILL.
func CutoffWithin(left, reserve, need time.Duration) time.Duration {
	return max(left-reserve, min(need, left))
}

// PreStop is how long the agent's hook may hold back SIGTERM.
func (b Budget) PreStop() time.Duration {
	if b.Mode == v1alpha1.Signal {
		return ceilSecond(b.Propagation)
	}
	return b.Cutoff()
}

// Term is one part of a grace period.
type Term struct {
	Name   string
	Length time.Duration
}

// Terms lists the terms that the mode counts, in order.
func (b Budget) Terms() []Term {
	terms := []Term{{"propagation", b.Propagation}, {"finishWindow", b.FinishWindow}}
	if b.LongestStep > 0 {
		terms = append(terms, Term{"longestStep", b.LongestStep})
	}
	if b.Checkpoint > 0 {
		terms = append(terms, Term{"checkpoint", b.Checkpoint})
	}
	return append(terms, Term{"cleanup", b.Cleanup}, Term{"margin", b.Margin})
}

// Arithmetic writes out the sum of the terms.
func (b Budget) Arithmetic() string {
	var terms []string
	for _, term := range b.Terms() {
		terms = append(terms, term.Name+" "+text(term.Length))
	}
	return strings.Join(terms, " + ") + " = " + text(b.sum())
}

// Status is the budget as a workload's status shows it.
func (b Budget) Status() *v1alpha1.Budget {
	return &v1alpha1.Budget{
		Propagation:                   text(b.Propagation),
		FinishWindow:                  text(b.FinishWindow),
		LongestStep:                   text(b.LongestStep),
		Checkpoint:                    text(b.Checkpoint),
		Cleanup:                       text(b.Cleanup),
		Margin:                        text(b.Margin),
		TerminationGracePeriodSeconds: int64(b.Grace / time.Second),
		PreStopSeconds:                int64(b.PreStop() / time.Second),
	}
}

// DrainTimeout bounds a planned drain. It is zero for none.
func DrainTimeout(spec *v1alpha1.AgentWorkloadSpec) time.Duration {
	if spec.Drain.Timeout != "" || spec.Drain.Mode != v1alpha1.Handoff {
		return spec.Drain.Timeout.Value()
	}
	return max(leastDrainTimeout, 2*Of(spec).Grace)
}

func ceilSecond(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }

func text(d time.Duration) string { return string(v1alpha1.NewDuration(d)) }
