// Package advice says which disruptions a workload survives, and what in its template would spoil a drain.
package advice

import (
	"time"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/budget"
)

// Disruption is a way in which a platform stops pods.
type Disruption struct {
	Name string
	// Allows is the longest that a pod gets. It is zero where the whole grace period is honoured.
	Allows time.Duration
}

// Disruptions lists the platforms' default limits, the shortest first.
func Disruptions() []Disruption {
	return []Disruption{
		{"Hard node pressure, force delete", 3 * time.Second},
		{"GKE spot", 15 * time.Second},
		{"Azure spot", 30 * time.Second},
		{"AWS spot", 2 * time.Minute},
		{"cluster-autoscaler, GKE Autopilot", 10 * time.Minute},
		{"EKS managed node group", 15 * time.Minute},
		{"AKS upgrade", 30 * time.Minute},
		{"GKE upgrade", time.Hour},
		{"Eviction, kubectl drain, Karpenter", 0},
	}
}

// Outcome is what a disruption does to a workload's runs.
type Outcome int

// The values of Outcome.
const (
	// Survives means that the whole budget is honoured.
	Survives Outcome = iota
	// SurvivesIfTold means that it would, were drain.maxGracePeriod set to the platform's limit.
	SurvivesIfTold
	// RepeatsStep means that runs resume from their last checkpoint.
	RepeatsStep
	// CutsRuns means that runs may be stopped before they end.
	CutsRuns
)

// Outcome judges a spec that has its defaults.
func (d Disruption) Outcome(spec *v1alpha1.AgentWorkloadSpec) Outcome {
	b := budget.Of(spec)
	if d.Allows == 0 || b.Grace <= d.Allows {
		if b.Shortfall == "" {
			return Survives
		}
	} else {
		told := *spec
		told.Drain.MaxGracePeriod = v1alpha1.NewDuration(d.Allows)
		if budget.Of(&told).Shortfall == "" {
			return SurvivesIfTold
		}
	}
	if resume := spec.Runs.Resume; b.Mode == v1alpha1.Handoff && resume != v1alpha1.ResumeNever {
		return RepeatsStep
	}
	return CutsRuns
}
