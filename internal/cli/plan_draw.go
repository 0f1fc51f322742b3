package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/cli/advice"
	"github.com/agentdrain/agentdrain/internal/controller/budget"
)

const timelineWidth = 40

func (e Env) drawPlan(workload *v1alpha1.AgentWorkload, b budget.Budget) {
	status := b.Status()
	verdict := e.paint(green, "fits")
	if b.Shortfall != "" {
		verdict = e.paint(red, "does not fit")
	}
	hook := "holds for at most"
	if b.Mode == v1alpha1.Signal {
		hook = "sleeps for"
	}
	fmt.Fprintf(e.Out, "%s, in mode %s: the budget %s.\nThe grace period is %ds, and the preStop hook %s %ds.\n\n",
		e.paint(bold, workload.Name), b.Mode, verdict, status.TerminationGracePeriodSeconds, hook, status.PreStopSeconds)
	e.drawTimeline(b)
	fmt.Fprintln(e.Out)

	t := newTable(e.Out, "DISRUPTION", "ALLOWS", "SURVIVES")
	for _, disruption := range advice.Disruptions() {
		allows := v1alpha1.NewDuration(cmp.Or(disruption.Allows, b.Grace))
		t.row(disruption.Name, allows, map[advice.Outcome]string{
			advice.Survives:       "yes",
			advice.SurvivesIfTold: "only with drain.maxGracePeriod: " + string(allows),
			advice.RepeatsStep:    "no: a step in flight may repeat",
			advice.CutsRuns:       "no: runs may be cut short",
		}[disruption.Outcome(&workload.Spec)])
	}
	_ = t.Flush()
}

// drawTimeline lays the terms end to end. What lies past the grace period is drawn with an x.
func (e Env) drawTimeline(b budget.Budget) {
	terms := b.Terms()
	var total time.Duration
	for _, term := range terms {
		total += term.Length
	}
	column := func(at time.Duration) int { return int(timelineWidth * at.Seconds() / max(total, b.Grace).Seconds()) }

	t := newTable(e.Out, "TERM", "FROM", "LENGTH", "TIMELINE")
	var at time.Duration
	for _, term := range terms {
		bar := []byte(strings.Repeat(".", timelineWidth))
		first := min(column(at), timelineWidth-1)
		for i := first; term.Length > 0 && i < max(column(at+term.Length), first+1); i++ {
			bar[i] = '#'
			if at+term.Length > b.Grace && i >= column(b.Grace) {
				bar[i] = 'x'
			}
		}
		t.row(term.Name, v1alpha1.NewDuration(at), v1alpha1.NewDuration(term.Length), string(bar))
		at += term.Length
	}
	t.row("SIGKILL", v1alpha1.NewDuration(b.Grace), "", strings.Repeat(" ", column(b.Grace))+"^")
	_ = t.Flush()
}
