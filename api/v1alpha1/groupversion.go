// Package v1alpha1 defines the AgentWorkload resource.
//
// +kubebuilder:object:generate=true
// +groupName=agentdrain.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate controller-gen object crd:generateEmbeddedObjectMeta=true paths=. output:crd:dir=../../config/crd/bases
//go:generate go run ../internal/crdtrim ../../config/crd/bases/agentdrain.dev_agentworkloads.yaml
//go:generate go run ../internal/apidoc ../../config/crd/bases/agentdrain.dev_agentworkloads.yaml ../../docs/api.md
//go:generate go run ../internal/mergekeys ../../config/components/agentworkload/schema.yaml

var (
	// GroupVersion names this API.
	GroupVersion = schema.GroupVersion{Group: "agentdrain.dev", Version: "v1alpha1"}
	// WorkloadKind is the kind of an AgentWorkload.
	WorkloadKind = GroupVersion.WithKind("AgentWorkload")
)

// AddToScheme registers this API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &AgentWorkload{}, &AgentWorkloadList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
