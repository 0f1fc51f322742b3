// Package podspec turns a workload into pods, and reads back what it recorded on them.
package podspec

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/budget"
	"github.com/agentdrain/agentdrain/internal/run"
)

const hashBytes = 5

// Revision is the part of a spec that pods are made from. A ControllerRevision stores its Spec.
type Revision struct {
	Hash string
	Spec v1alpha1.AgentWorkloadSpec
}

// RevisionOf returns the revision of a spec that has its defaults. The two share memory.
//
// The hash covers what the user's fields do to a pod, and nothing of the operator's own. So a
// correction to the profile that leaves the budget as it was starts no rollout.
func RevisionOf(spec *v1alpha1.AgentWorkloadSpec) Revision {
	kept := v1alpha1.AgentWorkloadSpec{
		Profile:   spec.Profile,
		Drain:     spec.Drain,
		Runs:      v1alpha1.Runs{CheckpointVersion: spec.Runs.CheckpointVersion, AlsoResumes: spec.Runs.AlsoResumes},
		Container: spec.Container,
		Template:  spec.Template,
	}
	kept.Drain.Timeout = ""
	b := budget.Of(spec)
	sum := sha256.Sum256(encode([]any{
		spec.Template, spec.AgentIndex(), spec.Drain.InFlight, spec.Drain.Notify, Resumes(spec),
		b.Mode, b.Propagation, b.FinishWindow, b.LongestStep, b.Checkpoint, b.Cleanup, b.Margin, b.Grace,
	}))
	return Revision{Hash: hex.EncodeToString(sum[:hashBytes]), Spec: kept}
}

// Resumes lists the checkpoint versions that a spec's pods can continue, their own first.
func Resumes(spec *v1alpha1.AgentWorkloadSpec) []string {
	versions := []string{string(spec.Runs.CheckpointVersion)}
	for _, version := range spec.Runs.AlsoResumes {
		versions = append(versions, string(version))
	}
	slices.Sort(versions[1:])
	return versions
}

// Settings are the settings that a spec's pods keep for life.
func Settings(spec *v1alpha1.AgentWorkloadSpec) run.PodSettings {
	b, versions := budget.Of(spec), Resumes(spec)
	return run.PodSettings{
		Mode:              run.Mode(b.Mode),
		Propagation:       b.Propagation,
		FinishWindow:      b.FinishWindow,
		SafePoint:         b.SafePoint(),
		PreStop:           b.Cutoff(),
		Gauge:             spec.Drain.InFlight != nil,
		CheckpointVersion: versions[0],
		AlsoResumes:       versions[1:],
	}
}

// encode is for this program's own types, which hold nothing that JSON cannot.
func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
