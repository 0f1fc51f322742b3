package convert

import (
	"context"
	"encoding/json"
	"fmt"
	"math"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/cli/manifest"
	"github.com/agentdrain/agentdrain/internal/controller/budget"
)

// ToDeployment replaces an AgentWorkload with a Deployment. A name chooses among several.
func ToDeployment(ctx context.Context, documents []manifest.Document, name string) (Result, error) {
	return replace(documents, name, v1alpha1.WorkloadKind, DeploymentKind,
		func(source *manifest.Document) (converted manifest.Document, warnings []string, err error) {
			workload, err := source.Admit(ctx)
			if err != nil {
				return converted, nil, err
			}
			warnings = append(warnings, fmt.Sprintf("a Deployment's pods get no preStop hook from agentdrain, and the template's "+
				"grace period in place of the budget's %s.", v1alpha1.NewDuration(budget.Of(&workload.Spec).Grace)))
			if workload.Spec.Drain.Mode != v1alpha1.Signal && workload.Spec.Drain.InFlight == nil {
				warnings = append(warnings, "a Deployment's pods have no sidecar, which an agent that uses an SDK needs.")
			}
			converted, err = writeDeployment(source, workload)
			return converted, warnings, err
		})
}

func writeDeployment(source *manifest.Document, workload *v1alpha1.AgentWorkload) (manifest.Document, error) {
	var original kept
	memo, wasDeployment := workload.Annotations[keptAnnotation]
	if wasDeployment && json.Unmarshal([]byte(memo), &original) != nil {
		return manifest.Document{}, fmt.Errorf("its annotation %s is damaged: remove it", keptAnnotation)
	}
	e, err := edit(source)
	if err != nil {
		return manifest.Document{}, err
	}
	e.setKind(DeploymentKind)
	e.removeAnnotations(keptAnnotation)
	for _, name := range []string{"profile", "drain", "rollout", "runs", "container"} {
		e.remove("spec", name)
	}

	labels := workload.Spec.Template.Labels
	if len(labels) == 0 {
		// A Deployment must select something, and this is the label that the pods' Service uses.
		labels = map[string]string{v1alpha1.WorkloadLabel: workload.Name}
		e.set(labels, "spec", "template", "metadata", "labels")
	}
	if !selects(original.Selector, labels) {
		original.Selector = &metav1.LabelSelector{MatchLabels: labels}
	}
	e.set(original.Selector, "spec", "selector")

	rollout := workload.Spec.Rollout
	if was := pace(original.Strategy); !wasDeployment || *was.MaxSurge != *rollout.MaxSurge || *was.MaxUnavailable != *rollout.MaxUnavailable {
		original.Strategy = appsv1.DeploymentStrategy{
			Type:          appsv1.RollingUpdateDeploymentStrategyType,
			RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: rollout.MaxSurge, MaxUnavailable: rollout.MaxUnavailable},
		}
	}
	if original.Strategy != (appsv1.DeploymentStrategy{}) {
		e.set(original.Strategy, "spec", "strategy")
	}
	if original.MinReadySeconds != 0 {
		e.set(original.MinReadySeconds, "spec", "minReadySeconds")
	}
	if original.RevisionHistoryLimit != nil {
		e.set(original.RevisionHistoryLimit, "spec", "revisionHistoryLimit")
	}
	if _, set, _ := unstructured.NestedString(source.Object, "spec", "rollout", "progressDeadline"); set {
		e.set(int64(math.Ceil(rollout.ProgressDeadline.Value().Seconds())), "spec", "progressDeadlineSeconds")
	}
	if rollout.Paused {
		e.set(true, "spec", "paused")
	}
	return e.finish()
}
