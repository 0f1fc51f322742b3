package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

// workloadCommand is a verb whose first argument names a workload, as NAME or as aw/NAME.
// Its RunE finds the bare name in args[0].
func (e Env) workloadCommand(use, short string, count cobra.PositionalArgs) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, ValidArgsFunction: e.completeWorkload,
		Args: cobra.MatchAll(count, func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			for _, kind := range []string{"aw/", "agentworkload/", "agentworkloads/", "agentworkload.agentdrain.dev/"} {
				args[0] = strings.TrimPrefix(args[0], kind)
			}
			if len(validation.IsDNS1123Subdomain(args[0])) > 0 {
				return fmt.Errorf("%q is not the name of an AgentWorkload", args[0])
			}
			return nil
		}),
	}
}

func (e Env) completeWorkload(cmd *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var list v1alpha1.AgentWorkloadList
	if c, namespace, err := e.client(); err != nil || c.List(cmd.Context(), &list, client.InNamespace(namespace)) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	for _, workload := range list.Items {
		if strings.HasPrefix(workload.Name, prefix) {
			names = append(names, workload.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (e Env) getWorkload(ctx context.Context, name string) (client.WithWatch, *v1alpha1.AgentWorkload, error) {
	c, namespace, err := e.client()
	if err != nil {
		return nil, nil, err
	}
	workload := &v1alpha1.AgentWorkload{}
	return c, workload, c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, workload)
}

// editWorkload patches what edit changes. If someone else wrote in between, edit is called again.
func (e Env) editWorkload(ctx context.Context, name string, edit func(client.Client, *v1alpha1.AgentWorkload) error) (edited *v1alpha1.AgentWorkload, err error) {
	// The controller writes the status often during a rollout, and each write is a conflict.
	backoff := retry.DefaultRetry
	backoff.Steps = 20
	err = retry.RetryOnConflict(backoff, func() error {
		c, workload, err := e.getWorkload(ctx, name)
		if err != nil {
			return err
		}
		edited = workload.DeepCopy()
		if err := edit(c, edited); err != nil {
			return err
		}
		return c.Patch(ctx, edited, client.MergeFromWithOptions(workload, client.MergeFromWithOptimisticLock{}))
	})
	return edited, err
}

func belongingTo(workload *v1alpha1.AgentWorkload) []client.ListOption {
	return []client.ListOption{client.InNamespace(workload.Namespace), client.MatchingLabels{v1alpha1.WorkloadLabel: workload.Name}}
}

// age is the time since a moment, as kubectl words it.
func (e Env) age(since time.Time) string {
	if since.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(0, e.Clock.Since(since)))
}
