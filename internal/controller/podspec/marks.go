package podspec

import (
	"encoding/json"
	"maps"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/budget"
	"github.com/agentdrain/agentdrain/internal/run"
)

// The controller keeps what it has decided about a pod on that pod, so that it survives a restart.
const (
	settingsAnnotation  = "agentdrain.dev/terms"
	reserveAnnotation   = "agentdrain.dev/reserve"
	containerAnnotation = "agentdrain.dev/container"
	reasonAnnotation    = "agentdrain.dev/drain-reason"
	noWaitAnnotation    = "agentdrain.dev/no-wait"
	shieldForAnnotation = "agentdrain.dev/shield-for"
	busySinceAnnotation = "agentdrain.dev/busy-since"

	safeToEvictAnnotation  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	doNotDisruptAnnotation = "karpenter.sh/do-not-disrupt"

	// autoscalerGrace is the longest grace period that cluster-autoscaler honours by default.
	autoscalerGrace = 10 * time.Minute
)

// Shield is a pod's defence against node autoscalers that would not wait out its grace period.
type Shield struct {
	// For is the longest that the shield stays up at a stretch. It is zero for a pod that has none.
	For time.Duration
	// BusySince is when the stretch began. It is zero while the pod is idle.
	BusySince time.Time
	Up        bool
}

func annotations(spec *v1alpha1.AgentWorkloadSpec, b budget.Budget) map[string]string {
	result := map[string]string{}
	maps.Copy(result, spec.Template.Annotations)
	// A template that was copied from a live pod must not bring that pod's state along.
	for _, key := range []string{
		reasonAnnotation, noWaitAnnotation, shieldForAnnotation, busySinceAnnotation, v1alpha1.ForceDrainAnnotation,
	} {
		delete(result, key)
	}
	result[settingsAnnotation] = string(encode(Settings(spec)))
	result[reserveAnnotation] = (b.Grace - b.Cutoff()).String()
	result[containerAnnotation] = spec.Template.Spec.Containers[spec.AgentIndex()].Name
	if result[safeToEvictAnnotation] != "" || result[doNotDisruptAnnotation] != "" {
		return result
	}
	// Without this, cluster-autoscaler keeps every node that has a pod of a custom resource.
	result[safeToEvictAnnotation] = "true"
	if spec.HasSidecar() && b.Grace > autoscalerGrace {
		result[shieldForAnnotation] = b.Grace.String()
	}
	return result
}

// MarkDraining takes a pod out of the serving set, for good.
func MarkDraining(pod *corev1.Pod, reason run.Reason, noWait bool) {
	pod.Labels[v1alpha1.ServingLabel] = "false"
	pod.Annotations[reasonAnnotation] = string(reason)
	if noWait {
		pod.Annotations[noWaitAnnotation] = "true"
	}
}

// Serving reports whether a pod has not been marked as draining.
func Serving(pod *corev1.Pod) bool {
	return pod.Labels[v1alpha1.ServingLabel] == "true" && pod.Annotations[reasonAnnotation] == ""
}

// SetShield records a shield on a pod, and tells the autoscalers.
func SetShield(pod *corev1.Pod, shield Shield) {
	pod.Annotations[safeToEvictAnnotation] = strconv.FormatBool(!shield.Up)
	delete(pod.Annotations, doNotDisruptAnnotation)
	delete(pod.Annotations, busySinceAnnotation)
	if shield.Up {
		pod.Annotations[doNotDisruptAnnotation] = "true"
	}
	if !shield.BusySince.IsZero() {
		pod.Annotations[busySinceAnnotation] = shield.BusySince.UTC().Format(time.RFC3339)
	}
}

// ShieldOf reads a pod's shield. An annotation that is missing or damaged reads as zero.
func ShieldOf(pod *corev1.Pod) Shield {
	limit, _ := time.ParseDuration(pod.Annotations[shieldForAnnotation])
	since, _ := time.Parse(time.RFC3339, pod.Annotations[busySinceAnnotation])
	return Shield{For: limit, BusySince: since, Up: pod.Annotations[safeToEvictAnnotation] == "false"}
}

// Declare describes a pod to the ledger. It reports false for a pod that Build did not make.
func Declare(pod *corev1.Pod, now time.Time) (run.PodDeclaration, bool) {
	declared := run.PodDeclaration{
		UID: string(pod.UID), Name: pod.Name, Revision: pod.Labels[v1alpha1.RevisionLabel],
		Ended:       pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded,
		Terminating: pod.DeletionTimestamp != nil,
		AgentDown:   true,
	}
	if json.Unmarshal([]byte(pod.Annotations[settingsAnnotation]), &declared.Settings) != nil {
		return declared, false
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			declared.Ready = condition.Status == corev1.ConditionTrue
		}
	}
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == pod.Annotations[containerAnnotation] {
			declared.AgentDown = container.State.Running == nil
		}
	}
	if !Serving(pod) {
		declared.Drain = plannedReason(run.Reason(pod.Annotations[reasonAnnotation]))
		declared.NoWait = pod.Annotations[noWaitAnnotation] == "true"
	}
	declared.Force = (!Serving(pod) || declared.Terminating) && pod.Annotations[v1alpha1.ForceDrainAnnotation] == "true"
	if declared.Terminating {
		declared.CutoffIn = cutoffWithin(pod, declared.Settings, timeLeft(pod, now))
	}
	// Admission may have shortened the grace period. The ledger must know that before the pod
	// is stopped, because the controller may be down by then.
	declared.Settings.PreStop = cutoffWithin(pod, declared.Settings, GracePeriod(pod))
	return declared, true
}

// plannedReason is empty for a drain that the controller only noticed.
func plannedReason(marked run.Reason) run.Reason {
	if marked == run.ReasonRollout || marked == run.ReasonScaleDown {
		return marked
	}
	if marked == "" {
		// Someone flipped the label by hand. The pod has been replaced, so it must go.
		return run.ReasonScaleDown
	}
	return ""
}
