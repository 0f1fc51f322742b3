package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

// restartedAt is the annotation that kubectl sets on a Deployment's template.
const restartedAt = "kubectl.kubernetes.io/restartedAt"

func newRollout(env Env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "rollout", Short: "Follow, restart, pause or undo a rollout",
		// Without these, cobra answers a mistyped verb with help and success.
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		newRolloutStatus(env), newRolloutHistory(env), newRolloutUndo(env),
		env.specCommand("restart", "restarted", "Replace every pod, draining each", func(spec *v1alpha1.AgentWorkloadSpec) {
			metav1.SetMetaDataAnnotation(&spec.Template.ObjectMeta, restartedAt, env.Clock.Now().UTC().Format(time.RFC3339Nano))
		}),
		env.specCommand("pause", "paused", "Start no more of a rollout's drains", func(spec *v1alpha1.AgentWorkloadSpec) { spec.Rollout.Paused = true }),
		env.specCommand("resume", "resumed", "Let a paused rollout go on", func(spec *v1alpha1.AgentWorkloadSpec) { spec.Rollout.Paused = false }),
	)
	return cmd
}

func (e Env) specCommand(verb, done, short string, change func(*v1alpha1.AgentWorkloadSpec)) *cobra.Command {
	cmd := e.workloadCommand(verb+" WORKLOAD", short, cobra.ExactArgs(1))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		workload, err := e.editWorkload(cmd.Context(), args[0], func(_ client.Client, workload *v1alpha1.AgentWorkload) error {
			change(&workload.Spec)
			return nil
		})
		if err == nil {
			e.reportEdit(workload, done)
		}
		return err
	}
	return cmd
}

func (e Env) reportEdit(workload *v1alpha1.AgentWorkload, done string) {
	fmt.Fprintf(e.Out, "agentworkload/%s %s\n", workload.Name, done)
	if workload.Spec.Rollout.Paused {
		fmt.Fprintf(e.ErrOut, "No pod is updated until you run: kubectl agentdrain -n %s rollout resume %s\n", workload.Namespace, workload.Name)
	}
}
