package convert

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/cli/advice"
	"github.com/agentdrain/agentdrain/internal/cli/manifest"
	"github.com/agentdrain/agentdrain/internal/controller/budget"
)

// keptAnnotation holds, for the way back, the fields of a Deployment that a workload lacks.
const keptAnnotation = "agentdrain.dev/deployment"

type kept struct {
	Selector             *metav1.LabelSelector     `json:"selector,omitempty"`
	Strategy             appsv1.DeploymentStrategy `json:"strategy,omitzero"`
	MinReadySeconds      int32                     `json:"minReadySeconds,omitempty"`
	RevisionHistoryLimit *int32                    `json:"revisionHistoryLimit,omitempty"`
}

// Options are what a Deployment does not say of itself.
type Options struct {
	// Name chooses among several Deployments.
	Name      string
	Profile   v1alpha1.Profile
	Drain     v1alpha1.Drain
	Container string
}

// ToWorkload replaces a Deployment with an AgentWorkload, in mode Signal unless told otherwise.
func ToWorkload(ctx context.Context, documents []manifest.Document, options Options) (Result, error) {
	options.Drain.Mode = cmp.Or(options.Drain.Mode, v1alpha1.Signal)
	return replace(documents, options.Name, DeploymentKind, v1alpha1.WorkloadKind,
		func(source *manifest.Document) (converted manifest.Document, warnings []string, err error) {
			var deployment appsv1.Deployment
			if err = source.Decode(&deployment); err != nil {
				return converted, nil, err
			}
			if err = checkWhole(&deployment.Spec); err != nil {
				return converted, nil, err
			}
			if converted, err = writeWorkload(source, &deployment.Spec, options); err != nil {
				return converted, nil, err
			}
			workload, err := converted.Admit(ctx)
			if err != nil {
				return converted, nil, err
			}
			return converted, differences(&deployment.Spec, &workload.Spec, options), nil
		})
}

func checkWhole(spec *appsv1.DeploymentSpec) error {
	containers := spec.Template.Spec.Containers
	switch kind := spec.Strategy.Type; {
	case spec.Selector == nil:
		return fmt.Errorf("spec.selector is missing, so %w", errPatch)
	case len(containers) == 0 || slices.ContainsFunc(containers, func(c corev1.Container) bool { return c.Image == "" }):
		return fmt.Errorf("a container or its image is missing, so %w", errPatch)
	case !selects(spec.Selector, spec.Template.Labels):
		return errors.New("spec.selector does not match the template's labels")
	case kind != "" && kind != appsv1.RecreateDeploymentStrategyType && kind != appsv1.RollingUpdateDeploymentStrategyType:
		return errors.New("spec.strategy.type must be RollingUpdate or Recreate")
	}
	return nil
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}

func writeWorkload(source *manifest.Document, spec *appsv1.DeploymentSpec, options Options) (manifest.Document, error) {
	memo, err := json.Marshal(kept{spec.Selector, spec.Strategy, spec.MinReadySeconds, spec.RevisionHistoryLimit})
	if err != nil {
		return manifest.Document{}, err
	}
	e, err := edit(source)
	if err != nil {
		return manifest.Document{}, err
	}
	e.setKind(v1alpha1.WorkloadKind)
	e.set(string(memo), "metadata", "annotations", keptAnnotation)
	for _, name := range []string{"selector", "strategy", "minReadySeconds", "revisionHistoryLimit", "progressDeadlineSeconds", "paused"} {
		e.remove("spec", name)
	}
	// kubectl writes this as null, and the CRD does not know it.
	e.remove("spec", "template", "metadata", "creationTimestamp")
	quoteFractions(e.root.YNode())

	rollout := pace(spec.Strategy)
	rollout.Paused = spec.Paused
	// The largest value is a Deployment's way to say that it has no deadline.
	if seconds := spec.ProgressDeadlineSeconds; seconds != nil && *seconds != math.MaxInt32 {
		rollout.ProgressDeadline = v1alpha1.NewDuration(time.Duration(*seconds) * time.Second)
	}
	e.set(options.Profile, "spec", "profile")
	e.set(options.Drain, "spec", "drain")
	e.set(rollout, "spec", "rollout")
	if options.Container != "" {
		e.set(options.Container, "spec", "container")
	}
	return e.finish()
}

// pace writes out a Deployment's defaults, since a workload's differ.
func pace(strategy appsv1.DeploymentStrategy) v1alpha1.Rollout {
	if strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return v1alpha1.Rollout{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromString("100%"))}
	}
	rolling, quarter := cmp.Or(strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{}), new(intstr.FromString("25%"))
	return v1alpha1.Rollout{MaxSurge: cmp.Or(rolling.MaxSurge, quarter), MaxUnavailable: cmp.Or(rolling.MaxUnavailable, quarter)}
}

func differences(before *appsv1.DeploymentSpec, after *v1alpha1.AgentWorkloadSpec, options Options) []string {
	var warnings []string
	pod := &before.Template.Spec
	if before.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		warnings = append(warnings, "strategy Recreate became maxSurge 0 and maxUnavailable 100%. Unlike Recreate, this starts new pods "+
			"while the old ones still drain. If two copies must never run at once, scale to zero before each change.")
	}
	if before.MinReadySeconds > 0 {
		warnings = append(warnings, "minReadySeconds has no counterpart: a pod is available as soon as it is ready.")
	}
	for _, volume := range pod.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			warnings = append(warnings, fmt.Sprintf("old and new pods will use the claim %q at the same time. "+
				"If it is ReadWriteOnce, a new pod on another node waits for the old one to go.", claim.ClaimName))
		}
	}
	if len(pod.Containers) > 1 && options.Container == "" {
		warnings = append(warnings, fmt.Sprintf("the first container, %q, is taken for the agent. Choose another with --container.", pod.Containers[0].Name))
	}
	if shortfall := budget.Of(after).Shortfall; shortfall != "" {
		warnings = append(warnings, "the budget does not fit: "+shortfall)
	}
	return append(warnings, advice.Warnings(after)...)
}
