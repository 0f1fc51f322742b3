package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
)

func newRolloutUndo(env Env) *cobra.Command {
	cmd := env.workloadCommand("undo WORKLOAD", "Go back to an earlier revision", cobra.ExactArgs(1))
	to := cmd.Flags().String("to-revision", "", "Its number or hash. The default is the one before the target")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var chosen revision
		var wrote v1alpha1.CheckpointVersion
		workload, err := env.editWorkload(cmd.Context(), args[0], func(c client.Client, workload *v1alpha1.AgentWorkload) error {
			revisions, err := revisionsOf(cmd.Context(), c, workload)
			if err != nil {
				return err
			}
			if chosen, err = chooseRevision(revisions, *to); err != nil || chosen.Target {
				return err
			}
			wrote = workload.Spec.Runs.CheckpointVersion
			chosen.restore(&workload.Spec)
			return nil
		})
		switch {
		case err != nil:
			return err
		case chosen.Target:
			env.reportEdit(workload, fmt.Sprintf("is at revision %d already", chosen.Number))
			return nil
		}
		env.reportEdit(workload, fmt.Sprintf("rolled back to revision %d (%s)", chosen.Number, chosen.Hash))
		if !slices.Contains(podspec.Resumes(&workload.Spec), string(wrote)) {
			fmt.Fprintf(env.ErrOut, "That revision cannot resume checkpoints of version %q. Runs that have one will not move to it.\n", wrote)
		}
		return nil
	}
	return cmd
}

func chooseRevision(revisions []revision, wanted string) (revision, error) {
	for _, r := range slices.Backward(revisions) {
		if wanted == "" && !r.Target || wanted == r.Hash || wanted == strconv.FormatInt(r.Number, 10) {
			return r, nil
		}
	}
	if wanted == "" {
		return revision{}, withExit(ExitNotFound, errors.New("there is no earlier revision"))
	}
	return revision{}, withExit(ExitNotFound, fmt.Errorf("there is no revision %q; rollout history lists those that are kept", wanted))
}

// restore puts back the fields that podspec.RevisionOf keeps, and leaves the rest as they are.
func (r *revision) restore(spec *v1alpha1.AgentWorkloadSpec) {
	timeout := spec.Drain.Timeout
	spec.Profile, spec.Drain, spec.Container, spec.Template = r.Spec.Profile, r.Spec.Drain, r.Spec.Container, r.Spec.Template
	spec.Runs.CheckpointVersion, spec.Runs.AlsoResumes = r.Spec.Runs.CheckpointVersion, r.Spec.Runs.AlsoResumes
	spec.Drain.Timeout = timeout
}
