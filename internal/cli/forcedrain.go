package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
)

func newForceDrain(env Env) *cobra.Command {
	return &cobra.Command{
		Use: "force-drain POD", Short: "Stop waiting for a draining pod's runs. Their steps in flight may repeat",
		Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			c, namespace, err := env.client()
			if err != nil {
				return err
			}
			pod := &corev1.Pod{}
			if err := c.Get(cmd.Context(), client.ObjectKey{Namespace: namespace, Name: args[0]}, pod); err != nil {
				return err
			}
			switch {
			case pod.Labels[v1alpha1.WorkloadLabel] == "":
				return fmt.Errorf("pod %s does not belong to an AgentWorkload", pod.Name)
			case podspec.Serving(pod) && pod.DeletionTimestamp == nil:
				// The annotation would lie in wait, and cut short a drain that nobody meant to force.
				return fmt.Errorf("pod %s is not draining. To drain it: kubectl -n %s delete pod %[1]s --wait=false", pod.Name, namespace)
			}
			patch := client.MergeFrom(pod.DeepCopy())
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.ForceDrainAnnotation, "true")
			if err := c.Patch(cmd.Context(), pod, patch); err != nil {
				return err
			}
			fmt.Fprintf(env.Out, "Forced the drain of pod %s.\n", pod.Name)
			return nil
		},
	}
}
