// Package statusrules holds a valid workload for tests to start from, and the rules of a status.
package statusrules

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

// Workload has only what is required, and no defaults. Its runs are too long to finish in a drain.
func Workload() *v1alpha1.AgentWorkload {
	return &v1alpha1.AgentWorkload{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "researcher"},
		Spec: v1alpha1.AgentWorkloadSpec{
			Profile: v1alpha1.Profile{RunDuration: v1alpha1.RunDuration{P50: "2m", P99: "20m"}, LongestStep: "15s"},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "researcher"}},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "agent", Image: "agent:v1"}}},
			},
		},
	}
}

// CheckStatus returns each rule that a status breaks. Replicas is that of the spec that it describes.
func CheckStatus(status *v1alpha1.AgentWorkloadStatus, replicas int32) error {
	broken := []error{validation.ValidateConditions(status.Conditions, field.NewPath("conditions")).ToAggregate()}
	rule := func(holds bool, format string, args ...any) {
		if !holds {
			broken = append(broken, fmt.Errorf(format, args...))
		}
	}
	is := func(kind string) bool { return meta.IsStatusConditionTrue(status.Conditions, kind) }

	rule(len(status.Conditions) == 8, "there are %d conditions, not 8", len(status.Conditions))
	leading := 0
	for _, c := range status.Conditions {
		rule(c.ObservedGeneration == status.ObservedGeneration, "%s is of another generation", c.Type)
		rule(c.Message != "", "%s has no message", c.Type)
		if is(c.Type) && (c.Type == v1alpha1.ConditionReady || c.Type == v1alpha1.ConditionReconciling || c.Type == v1alpha1.ConditionStalled) {
			leading++
		}
	}
	rule(leading == 1, "%d of Ready, Reconciling and Stalled are True", leading)
	if is(v1alpha1.ConditionReady) {
		rule(is(v1alpha1.ConditionAvailable), "it is Ready but not Available")
		rule(status.Replicas == replicas && status.UpdatedReplicas == replicas && status.AvailableReplicas == replicas,
			"it is Ready without exactly %d updated and available pods", replicas)
	}
	rule(is(v1alpha1.ConditionDrained) == (status.DrainingReplicas == 0 && status.Replicas == status.UpdatedReplicas),
		"Drained disagrees with the counts of pods")
	rule(len(status.Draining) <= v1alpha1.MaxListed && len(status.Drains) <= v1alpha1.MaxListed, "a list is past its bound")
	for _, r := range status.Drains {
		rule(r.Admitted == r.Finished+r.Failed+r.HandedOff+r.Parked+r.Cancelled+r.Orphaned, "the record of %s does not add up", r.Pod)
	}
	if err := errors.Join(broken...); err != nil {
		return fmt.Errorf("%w\nin %+v", err, *status)
	}
	return nil
}
