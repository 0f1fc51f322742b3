package podspec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/budget"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
)

// DeadlineEnv tells an app in mode Signal how many seconds it has for its runs after SIGTERM.
const DeadlineEnv = "DRAIN_DEADLINE_SECONDS"

// Operator is what an installation adds to pods. None of it is part of a revision.
type Operator struct {
	SidecarImage string
	// Ledger is the host and port at which sidecars reach the ledger.
	Ledger string
	// CA is the PEM certificate that signs the ledger's own.
	CA string
}

// Identity is what tells one pod of a revision from the next.
type Identity struct {
	// Suffix ends the pod's name.
	Suffix     string
	HookSecret string
}

// Validate finds what the API server would accept in a pod, but a workload cannot use.
func Validate(spec *v1alpha1.AgentWorkloadSpec) error {
	if err := validateUnheld(spec); err != nil {
		return err
	}
	pod := &spec.Template.Spec
	switch {
	case spec.AgentIndex() < 0:
		return errors.New("spec.container must name one of spec.template.spec.containers")
	case pod.RestartPolicy != "" && pod.RestartPolicy != corev1.RestartPolicyAlways:
		return errors.New("spec.template.spec.restartPolicy must be Always")
	case pod.ActiveDeadlineSeconds != nil:
		return errors.New("spec.template.spec.activeDeadlineSeconds must be unset, since it would stop pods with no drain")
	case !spec.HasSidecar():
		return nil
	case pod.HostNetwork:
		return errors.New("spec.template.spec.hostNetwork must be false, since it would open the sidecar's loopback port to the whole node")
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, port := range container.Ports {
			if port.ContainerPort == podconfig.AgentPort || port.ContainerPort == podconfig.KubeletPort {
				return fmt.Errorf("container %q must not use port %d, which is the sidecar's", container.Name, port.ContainerPort)
			}
		}
	}
	return nil
}

// PreStopClash reports whether the template's own hook takes the place of the only thing that
// would keep SIGTERM from an evicted agent until its gauge reads zero.
func PreStopClash(spec *v1alpha1.AgentWorkloadSpec) bool {
	agent := spec.AgentIndex()
	return spec.Drain.Mode == v1alpha1.Finish && spec.Drain.InFlight != nil &&
		agent >= 0 && HasPreStop(&spec.Template.Spec.Containers[agent])
}

// Build returns a pod of one of the workload's revisions.
func Build(workload *v1alpha1.AgentWorkload, revision Revision, operator Operator, identity Identity) (*corev1.Pod, error) {
	spec := &revision.Spec
	if err := Validate(spec); err != nil {
		return nil, err
	}
	b := budget.Of(spec)
	pod := &corev1.Pod{ObjectMeta: Meta(workload, revision.Hash, spec.Template.Labels), Spec: *spec.Template.Spec.DeepCopy()}
	pod.Name = podName(pod.Name, identity.Suffix)
	pod.Labels[v1alpha1.ServingLabel] = "true"
	pod.Finalizers = slices.Clone(spec.Template.Finalizers)
	pod.Annotations = annotations(spec, b)
	pod.Spec.TerminationGracePeriodSeconds = new(seconds(b.Grace))

	agent := &pod.Spec.Containers[spec.AgentIndex()]
	if b.Mode == v1alpha1.Signal {
		// First, so that the template can refer to it or override it.
		deadline := corev1.EnvVar{Name: DeadlineEnv, Value: strconv.FormatInt(seconds(b.FinishWindow), 10)}
		agent.Env = slices.Insert(agent.Env, 0, deadline)
		if b.PreStop() > 0 {
			offerPreStop(agent, &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: seconds(b.PreStop())}})
		}
	} else {
		offerPreStop(agent, hook(podconfig.AgentHookPrefix, identity.HookSecret))
	}
	if spec.HasSidecar() {
		addSidecar(pod, spec, operator, identity.HookSecret)
	}
	holdHelpers(pod, spec, identity.HookSecret)
	return pod, nil
}

// Meta names, labels and owns an object that belongs to one of the workload's revisions.
func Meta(workload *v1alpha1.AgentWorkload, hash string, labels map[string]string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{
		Namespace:       workload.Namespace,
		Name:            workload.Name + "-" + hash,
		Labels:          map[string]string{},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(workload, v1alpha1.WorkloadKind)},
	}
	maps.Copy(meta.Labels, labels)
	meta.Labels[v1alpha1.WorkloadLabel] = workload.Name
	meta.Labels[v1alpha1.RevisionLabel] = hash
	return meta
}

// podName keeps within the 63 characters of a host name.
func podName(prefix, suffix string) string {
	prefix = prefix[:min(len(prefix), 62-len(suffix))]
	if prefix[len(prefix)-1] == '.' {
		return prefix + suffix
	}
	return prefix + "-" + suffix
}

// HasPreStop reports whether a container has a preStop hook.
func HasPreStop(container *corev1.Container) bool {
	return container.Lifecycle != nil && container.Lifecycle.PreStop != nil
}

// offerPreStop leaves a container's own hook in place, since it can have only one.
func offerPreStop(container *corev1.Container, handler *corev1.LifecycleHandler) {
	if container.Lifecycle == nil {
		container.Lifecycle = &corev1.Lifecycle{}
	}
	if !HasPreStop(container) {
		container.Lifecycle.PreStop = handler
	}
}

func seconds(d time.Duration) int64 { return int64(d / time.Second) }
