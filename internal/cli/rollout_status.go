package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

// rewatchAfter keeps a watch that ends at once from becoming a busy loop.
const rewatchAfter = time.Second

func newRolloutStatus(env Env) *cobra.Command {
	cmd := env.workloadCommand("status WORKLOAD", "Show a rollout's progress until it is done or stalls", cobra.ExactArgs(1))
	p := &rolloutProgress{env: env}
	follow := cmd.Flags().BoolP("watch", "w", true, "Wait for the end. If false, print the progress once")
	timeout := cmd.Flags().Duration("timeout", 0, "How long to wait, or 0 for no limit")
	cmd.Flags().BoolVar(&p.untilDrained, "drained", false, "Wait also for the pods that are only finishing their runs")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if *timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, *timeout)
			defer cancel()
		}
		err := p.follow(ctx, args[0], *follow)
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return withExit(ExitTimeout, fmt.Errorf("the rollout is not done after %s", *timeout))
		}
		return err
	}
	return cmd
}

type rolloutProgress struct {
	env          Env
	untilDrained bool
	printed      string
}

func (p *rolloutProgress) follow(ctx context.Context, name string, wait bool) error {
	for {
		c, workload, err := p.env.getWorkload(ctx, name)
		if err != nil {
			return err
		}
		if done, err := p.see(workload); done {
			return err
		}
		if !wait {
			return withExit(ExitUnmet, errors.New("the rollout is not done"))
		}
		if done, err := p.watch(ctx, c, workload); done {
			return err
		}
		select {
		case <-ctx.Done():
		case <-p.env.Clock.After(rewatchAfter):
		}
	}
}

// watch sees each change after from. It is not done if the API server ends the watch first.
func (p *rolloutProgress) watch(ctx context.Context, c client.WithWatch, from *v1alpha1.AgentWorkload) (done bool, err error) {
	// The object's own version may be too old to watch from. This starts at any recent state.
	changes, err := c.Watch(ctx, &v1alpha1.AgentWorkloadList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}},
		client.InNamespace(from.Namespace), client.MatchingFields{"metadata.name": from.Name})
	if err != nil {
		return true, err
	}
	defer changes.Stop()
	for event := range changes.ResultChan() {
		workload, ok := event.Object.(*v1alpha1.AgentWorkload)
		switch {
		case !ok || workload.UID != from.UID || workload.Generation < from.Generation:
		case event.Type == watch.Deleted:
			return true, withExit(ExitNotFound, errors.New("the workload was deleted"))
		default:
			if done, err := p.see(workload); done {
				return true, err
			}
		}
	}
	return false, nil
}

// see prints the progress if it has changed, and reports whether the wait is over.
func (p *rolloutProgress) see(workload *v1alpha1.AgentWorkload) (done bool, err error) {
	status := &workload.Status
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	if status.ObservedGeneration != workload.Generation || ready == nil {
		p.say(unobserved)
		return false, nil
	}
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled) {
		return true, withExit(ExitUnmet, fmt.Errorf("the rollout has stalled. %s: %s", ready.Reason, ready.Message))
	}
	waiting := ready
	if ready.Status == metav1.ConditionTrue {
		waiting = meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDrained)
		if !p.untilDrained || waiting == nil || waiting.Status == metav1.ConditionTrue {
			p.say(fmt.Sprintf("%s revision %s: %s.", p.env.paint(green, "Rolled out"), status.TargetRevision, replicaCounts(workload)))
			return true, nil
		}
	}
	p.say(fmt.Sprintf("%s. %s: %s", replicaCounts(workload), p.env.paint(yellow, waiting.Reason), safe(waiting.Message)))
	return false, nil
}

func (p *rolloutProgress) say(line string) {
	if line != p.printed {
		fmt.Fprintln(p.env.Out, line)
		p.printed = line
	}
}
