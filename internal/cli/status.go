package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/budget"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	// ledgerPatience is how long status waits before it prints without the ledger.
	ledgerPatience = 5 * time.Second
	unobserved     = "The controller has not yet seen the latest spec."
)

// statusReport is what status prints.
type statusReport struct {
	Namespace string                       `json:"namespace"`
	Name      string                       `json:"name"`
	Status    v1alpha1.AgentWorkloadStatus `json:"status"`
	Pods      []podReport                  `json:"pods"`
	// Runs counts the stored runs by state, as the ledger has them now. The status lags behind.
	Runs map[run.State]int `json:"runs,omitzero"`
	// Unhandled are the Pending runs whose handler no pod has. Hung are the Running ones whose step has lasted far too long.
	Unhandled run.Sample `json:"unhandled,omitzero"`
	Hung      run.Sample `json:"hung,omitzero"`
	// LedgerError says why the pods' runs are unknown.
	LedgerError string `json:"ledgerError,omitzero"`
}

type podReport struct {
	Name     string    `json:"name"`
	Revision string    `json:"revision"`
	Created  time.Time `json:"created"`
	Ready    bool      `json:"ready"`
	Phase    run.Phase `json:"phase"`
	// Runs is unset when it is unknown. Moving are those that must be handed off.
	Runs   *int       `json:"runs,omitempty"`
	Moving run.Sample `json:"moving,omitzero"`

	Reason        run.Reason `json:"reason,omitzero"`
	DrainingSince time.Time  `json:"drainingSince,omitzero"`
	// Budget is how long the pod's drain should take at most.
	Budget v1alpha1.Duration `json:"budget"`
}

func newStatus(env Env) *cobra.Command {
	cmd := env.workloadCommand("status WORKLOAD", "Show pods, revisions, runs and drains, and what blocks them", cobra.ExactArgs(1))
	output := addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, workload, err := env.getWorkload(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		report, err := env.readStatus(cmd.Context(), c, workload)
		if err != nil {
			return err
		}
		return output.print(env.Out, report, func() {
			env.printSummary(workload, report)
			env.printPods(report)
			env.printProblems(workload)
			if report.LedgerError != "" {
				fmt.Fprintf(env.ErrOut, "\nThe runs on each pod are unknown: %s\n", safeLines(report.LedgerError))
			}
		})
	}
	return cmd
}

func (e Env) readStatus(ctx context.Context, c client.Client, workload *v1alpha1.AgentWorkload) (statusReport, error) {
	report := statusReport{Namespace: workload.Namespace, Name: workload.Name, Status: workload.Status, Pods: []podReport{}}
	var pods corev1.PodList
	if err := c.List(ctx, &pods, belongingTo(workload)...); err != nil {
		return report, err
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerPatience)
	defer cancel()
	var view run.View
	l, err := e.ledger(ctx, workload.Name, viewer)
	if err == nil {
		err = l.get(ctx, "view", nil, &view)
	}
	if err != nil {
		report.LedgerError = err.Error()
	}
	report.Runs, report.Unhandled, report.Hung = view.Runs, view.Unhandled, view.Hung
	for _, pod := range pods.Items {
		if declared, ours := podspec.Declare(&pod, e.Clock.Now()); ours {
			report.Pods = append(report.Pods, reportPod(&pod, declared, view.Pods))
		}
	}
	return report, nil
}

func reportPod(pod *corev1.Pod, declared run.PodDeclaration, views []run.PodView) podReport {
	terms := declared.Settings
	report := podReport{
		Name: pod.Name, Revision: declared.Revision, Created: pod.CreationTimestamp.Time, Ready: declared.Ready,
		Phase: run.Accepting, Reason: declared.Drain, Budget: v1alpha1.NewDuration(terms.Propagation + terms.FinishWindow + terms.SafePoint),
	}
	if !podspec.Serving(pod) || declared.Terminating {
		report.Phase = run.Draining
	}
	if i := slices.IndexFunc(views, func(v run.PodView) bool { return v.UID == declared.UID }); i >= 0 {
		view := views[i]
		report.Phase, report.Moving, report.DrainingSince = view.Phase, view.Moving, view.DrainingSince
		report.Reason = cmp.Or(view.Reason, report.Reason)
		// In mode Signal only a gauge counts what a pod is doing.
		if v1alpha1.DrainMode(terms.Mode) != v1alpha1.Signal || terms.Gauge {
			report.Runs = &view.Load
		}
	}
	return report
}

func replicaCounts(workload *v1alpha1.AgentWorkload) string {
	status, wanted := &workload.Status, int32(1)
	if workload.Spec.Replicas != nil {
		wanted = *workload.Spec.Replicas
	}
	return fmt.Sprintf("%d of %d updated, %d available, %d draining", status.UpdatedReplicas, wanted, status.AvailableReplicas, status.DrainingReplicas)
}

func (e Env) printSummary(workload *v1alpha1.AgentWorkload, report statusReport) {
	status, spec := &workload.Status, workload.Spec.DeepCopy()
	spec.Default()
	t := newTable(e.Out)
	t.row("Workload:", workload.Namespace+"/"+workload.Name)
	t.row("Drain:", fmt.Sprintf("%s, in a grace period of %s", spec.Drain.Mode, v1alpha1.NewDuration(budget.Of(spec).Grace)))
	if status.StableRevision != "" && status.StableRevision != status.TargetRevision {
		t.row("Revision:", status.TargetRevision+", replacing "+status.StableRevision)
	} else {
		t.row("Revision:", status.TargetRevision)
	}
	if spec.Rollout.Paused {
		t.row("Rollout:", "paused")
	}
	t.row("Pods:", replicaCounts(workload))
	if counts := countRuns(report); len(counts) > 0 {
		t.row("Runs:", strings.Join(counts, ", "))
	} else if stored := status.Runs; report.Runs == nil && stored != nil {
		t.row("Runs:", fmt.Sprintf("%d Pending, %d Running, %d Parked, %d Held, when the controller last looked",
			stored.Pending, stored.Running, stored.Parked, stored.Held))
	}
	t.print()
}

func countRuns(report statusReport) (counts []string) {
	for _, state := range run.States {
		count := fmt.Sprint(report.Runs[state], " ", state)
		if state == run.Pending && report.Unhandled.Count > 0 {
			count += fmt.Sprintf(" (%d with no handler)", report.Unhandled.Count)
		}
		if state == run.Running && report.Hung.Count > 0 {
			count += fmt.Sprintf(" (%d hung)", report.Hung.Count)
		}
		if report.Runs[state] > 0 {
			counts = append(counts, count)
		}
	}
	return counts
}

func (e Env) printPods(report statusReport) {
	if len(report.Pods) == 0 {
		return
	}
	fmt.Fprintln(e.Out)
	t := newTable(e.Out, "POD", "REVISION", "READY", "PHASE", "RUNS", "AGE", "DRAIN")
	for _, pod := range report.Pods {
		runs, drain, revision := "?", string(pod.Reason), pod.Revision
		if pod.Runs != nil {
			runs = fmt.Sprint(*pod.Runs)
		}
		if pod.Phase == run.Draining && !pod.DrainingSince.IsZero() {
			drain += fmt.Sprintf(", %s of %s", e.age(pod.DrainingSince), pod.Budget)
		}
		if pod.Moving.Count > 0 {
			drain += fmt.Sprintf(", %d to hand off", pod.Moving.Count)
		}
		if revision != report.Status.TargetRevision {
			revision += " (old)"
		}
		t.row(pod.Name, revision, pod.Ready, pod.Phase, runs, e.age(pod.Created), drain)
	}
	t.print()
}

// printProblems prints the conditions that are amiss. Their messages name the command that unblocks.
func (e Env) printProblems(workload *v1alpha1.AgentWorkload) {
	fmt.Fprintln(e.Out)
	if workload.Status.ObservedGeneration != workload.Generation {
		fmt.Fprintln(e.Out, e.paint(yellow, unobserved))
	}
	for _, c := range workload.Status.Conditions {
		is := c.Status == metav1.ConditionTrue
		switch c.Type {
		case v1alpha1.ConditionReady, v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled:
			if !is {
				continue
			}
			tint := map[string]colour{v1alpha1.ConditionReady: green, v1alpha1.ConditionReconciling: yellow, v1alpha1.ConditionStalled: red}[c.Type]
			fmt.Fprintf(e.Out, "%s (%s): %s\n", e.paint(tint, c.Type), c.Reason, safe(c.Message))
		default:
			if c.Status == metav1.ConditionFalse {
				fmt.Fprintf(e.Out, "%s (%s): %s\n", e.paint(yellow, "Not "+c.Type), c.Reason, safe(c.Message))
			}
		}
	}
}
