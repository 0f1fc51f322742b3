package podspec

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/agentdrain/agentdrain/internal/controller/budget"
	"github.com/agentdrain/agentdrain/internal/run"
)

// GracePeriod is what a pod really has, which admission may have made less than Build asked for.
func GracePeriod(pod *corev1.Pod) time.Duration {
	if grace := pod.Spec.TerminationGracePeriodSeconds; grace != nil {
		return time.Duration(*grace) * time.Second
	}
	return corev1.DefaultTerminationGracePeriodSeconds * time.Second
}

// timeLeft is how long a terminating pod has until its grace period ends.
func timeLeft(pod *corev1.Pod, now time.Time) time.Duration {
	left := pod.DeletionTimestamp.Sub(now)
	if granted := pod.DeletionGracePeriodSeconds; granted != nil {
		// The API server rounds the timestamp down. That second must not come out of propagation.
		return min(left+time.Second, time.Duration(*granted)*time.Second)
	}
	return left
}

// cutoffWithin is how long runs may go on in a pod that was built with these terms and has this much time left.
func cutoffWithin(pod *corev1.Pod, settings run.PodSettings, left time.Duration) time.Duration {
	// A pod from an older operator records no reserve. Unless admission changed its grace period, that shows it.
	recorded, _ := time.ParseDuration(pod.Annotations[reserveAnnotation])
	reserve := max(recorded, GracePeriod(pod)-settings.PreStop)
	need := settings.SafePoint
	if settings.Mode != run.ModeHandoff {
		// These runs have no checkpoint to leave at, so only finishing saves them.
		need += settings.FinishWindow
	}
	// The sidecar lets the agent go after PreStop, however much time is left.
	return min(settings.PreStop, budget.CutoffWithin(left, reserve, need))
}
