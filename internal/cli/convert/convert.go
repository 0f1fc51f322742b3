// Package convert turns a Deployment's manifest into an AgentWorkload's, and back.
package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/agentdrain/agentdrain/internal/cli/manifest"
)

// DeploymentKind is the kind that a workload is made from.
var DeploymentKind = appsv1.SchemeGroupVersion.WithKind("Deployment")

// Result is a file after a conversion.
type Result struct {
	Documents []manifest.Document
	// Warnings say what will behave differently.
	Warnings []string
}

// rewrite converts one document, and returns its warnings.
type rewrite func(*manifest.Document) (manifest.Document, []string, error)

// replace rewrites the chosen document, and points its autoscalers at the new kind.
func replace(documents []manifest.Document, name string, from, to schema.GroupVersionKind, change rewrite) (Result, error) {
	chosen, err := choose(documents, from.Kind, name)
	if err != nil {
		return Result{}, err
	}
	source := &documents[chosen]
	result := Result{Documents: slices.Clone(documents)}
	switch owner := metav1.GetControllerOf(source); {
	case source.GroupVersionKind() != from:
		err = fmt.Errorf("its apiVersion must be %s", from.GroupVersion())
	case source.GetName() == "":
		err = errors.New("metadata.name is required")
	case owner != nil:
		err = fmt.Errorf("it is controlled by %q of kind %q, which would keep it running: change that instead", owner.Name, owner.Kind)
	default:
		result.Documents[chosen], result.Warnings, err = change(source)
	}
	if err == nil && !equality.Semantic.DeepEqual(podOf(source), podOf(&result.Documents[chosen])) {
		err = errors.New("rewriting its YAML would change the template: give it as JSON")
	}
	if err != nil {
		return Result{}, fmt.Errorf("cannot convert %s %q: %w", from.Kind, source.GetName(), err)
	}
	for i := range documents {
		if !Scales(&documents[i].Unstructured, &source.Unstructured) {
			continue
		}
		if result.Documents[i], err = retarget(&documents[i], to); err != nil {
			return Result{}, fmt.Errorf("cannot retarget %s %q: %w", documents[i].GetKind(), documents[i].GetName(), err)
		}
		if _, set, _ := unstructured.NestedFieldNoCopy(source.Object, "spec", "replicas"); !set {
			result.Warnings = append(result.Warnings, fmt.Sprintf("replicas is left to an autoscaler, so the %s starts with one pod. "+
				"Convert the live object to start with as many as it has now.", to.Kind))
		}
	}
	return result, nil
}

// podOf is for a document that has been validated.
func podOf(document *manifest.Document) corev1.PodSpec {
	var object struct {
		Spec struct{ Template corev1.PodTemplateSpec }
	}
	data, _ := json.Marshal(document.Object)
	_ = json.Unmarshal(data, &object)
	return object.Spec.Template.Spec
}

func choose(documents []manifest.Document, kind, name string) (int, error) {
	var (
		matches     []int
		names, rest []string
	)
	for i := range documents {
		document := &documents[i]
		if document.GetKind() != kind {
			if document.Object != nil {
				rest = append(rest, document.GetKind())
			}
			continue
		}
		names = append(names, document.GetName())
		if name == "" || name == document.GetName() {
			matches = append(matches, i)
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(names) == 0 && len(rest) == 0:
		return 0, fmt.Errorf("found no %s: the input is empty", kind)
	case len(names) == 0:
		slices.Sort(rest)
		return 0, fmt.Errorf("found no %s, only the kinds %q", kind, slices.Compact(rest))
	case len(matches) == 0:
		return 0, fmt.Errorf("found no %s named %q, only %q", kind, name, names)
	case name != "":
		return 0, fmt.Errorf("found %d %ss named %q: convert them from separate files", len(matches), kind, name)
	}
	return 0, fmt.Errorf("found the %ss %q: choose one with --name", kind, names)
}

// Scales reports whether an object is an HPA or a KEDA ScaledObject of the target.
func Scales(scaler, target *unstructured.Unstructured) bool {
	ref, _, _ := unstructured.NestedStringMap(scaler.Object, "spec", "scaleTargetRef")
	kind := ref["kind"]
	switch scaler.GroupVersionKind().GroupKind() {
	case schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}:
	case schema.GroupKind{Group: "keda.sh", Kind: "ScaledObject"}:
		kind = cmp.Or(kind, DeploymentKind.Kind)
	default:
		return false
	}
	here, there := scaler.GetNamespace(), target.GetNamespace()
	// An HPA that KEDA made follows its ScaledObject.
	return strings.EqualFold(kind, target.GetKind()) && ref["name"] == target.GetName() &&
		(here == there || here == "" || there == "") && metav1.GetControllerOf(scaler) == nil
}

func retarget(scaler *manifest.Document, to schema.GroupVersionKind) (manifest.Document, error) {
	e, err := edit(scaler)
	if err != nil {
		return manifest.Document{}, err
	}
	e.setKind(to, "spec", "scaleTargetRef")
	return e.finish()
}

func (e *editor) setKind(kind schema.GroupVersionKind, path ...string) {
	e.set(kind.GroupVersion().String(), append(path, "apiVersion")...)
	e.set(kind.Kind, append(path, "kind")...)
}

var errPatch = errors.New("it looks like a kustomize patch, not a whole Deployment. Convert the output of `kubectl kustomize`, or the base")
