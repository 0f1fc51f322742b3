package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
)

// revision is one of a workload's ControllerRevisions.
type revision struct {
	Number  int64     `json:"revision"`
	Hash    string    `json:"hash"`
	Created time.Time `json:"created"`
	// Target says that the workload's spec asks for it, whether or not the controller has seen that.
	Target bool                       `json:"target"`
	Stable bool                       `json:"stable"`
	Spec   v1alpha1.AgentWorkloadSpec `json:"spec"`
}

// revisionsOf lists them, the oldest first.
func revisionsOf(ctx context.Context, c client.Client, workload *v1alpha1.AgentWorkload) ([]revision, error) {
	var list appsv1.ControllerRevisionList
	if err := c.List(ctx, &list, belongingTo(workload)...); err != nil {
		return nil, err
	}
	revisions := []revision{}
	for _, stored := range list.Items {
		if !metav1.IsControlledBy(&stored, workload) {
			continue
		}
		var r revision
		if err := json.Unmarshal(stored.Data.Raw, &r); err != nil {
			return nil, fmt.Errorf("reading revision %s: %w", stored.Name, err)
		}
		r.Number, r.Hash, r.Created = stored.Revision, stored.Labels[v1alpha1.RevisionLabel], stored.CreationTimestamp.Time
		r.Target, r.Stable = specHash(&r.Spec) == specHash(&workload.Spec), r.Hash == workload.Status.StableRevision
		revisions = append(revisions, r)
	}
	slices.SortFunc(revisions, func(a, b revision) int { return cmp.Compare(a.Number, b.Number) })
	return revisions, nil
}

func specHash(spec *v1alpha1.AgentWorkloadSpec) string {
	spec = spec.DeepCopy()
	spec.Default()
	return podspec.RevisionOf(spec).Hash
}

func (r *revision) image() string {
	if i := r.Spec.AgentIndex(); i >= 0 && i < len(r.Spec.Template.Spec.Containers) {
		return r.Spec.Template.Spec.Containers[i].Image
	}
	return ""
}

func (r *revision) role() string {
	switch {
	case r.Target && r.Stable:
		return "target,stable"
	case r.Target:
		return "target"
	case r.Stable:
		return "stable"
	default:
		return ""
	}
}

func newRolloutHistory(env Env) *cobra.Command {
	cmd := env.workloadCommand("history WORKLOAD", "List the revisions that are kept. -o yaml shows their specs", cobra.ExactArgs(1))
	output := addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, workload, err := env.getWorkload(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		revisions, err := revisionsOf(cmd.Context(), c, workload)
		if err != nil {
			return err
		}
		return output.print(env.Out, revisions, func() {
			t := newTable(env.Out, "REVISION", "HASH", "ROLE", "IMAGE", "MODE", "CHECKPOINT-VERSION", "AGE")
			for _, r := range revisions {
				t.row(r.Number, r.Hash, r.role(), r.image(), r.Spec.Drain.Mode, r.Spec.Runs.CheckpointVersion, env.age(r.Created))
			}
			t.print()
		})
	}
	return cmd
}
