package podspec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
)

// DoNotHoldAnnotation lists the containers of a template that a drain leaves alone, separated by commas.
const DoNotHoldAnnotation = "agentdrain.dev/do-not-hold"

// holdHelpers keeps SIGTERM from the pod's other containers, such as a tool server, while runs may need them.
//
// A hook does that with the least change to the pod. But a container can have only one, and in
// mode Signal only the kubelet knows when the agent is done. In those cases the container becomes
// a native sidecar, which the kubelet stops only after the agent has exited.
func holdHelpers(pod *corev1.Pod, spec *v1alpha1.AgentWorkloadSpec, hookSecret string) {
	containers := pod.Spec.Containers
	agent := &containers[spec.AgentIndex()]
	moved := map[string]bool{}
	for i := range containers {
		helper := &containers[i]
		switch {
		case helper == agent || slices.Contains(unheld(spec), helper.Name):
		case takesHook(spec, helper):
			offerPreStop(helper, hook(podconfig.HelperHookPrefix, hookSecret))
		case canBeNativeSidecar(spec, helper):
			movePorts(helper, agent)
			dropStartupProbe(helper)
			helper.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			pod.Spec.InitContainers = append(pod.Spec.InitContainers, *helper)
			moved[helper.Name] = true
		}
	}
	pod.Spec.Containers = slices.DeleteFunc(containers, func(c corev1.Container) bool { return moved[c.Name] })
}

func unheld(spec *v1alpha1.AgentWorkloadSpec) []string {
	return strings.FieldsFunc(spec.Template.Annotations[DoNotHoldAnnotation], isListSeparator)
}

func isListSeparator(r rune) bool { return r == ',' || r == ' ' }

func validateUnheld(spec *v1alpha1.AgentWorkloadSpec) error {
	for _, name := range unheld(spec) {
		i := slices.IndexFunc(spec.Template.Spec.Containers, func(c corev1.Container) bool { return c.Name == name })
		if i < 0 || i == spec.AgentIndex() {
			return fmt.Errorf("the annotation %s names %q, which must be one of spec.template.spec.containers other than the agent",
				DoNotHoldAnnotation, name)
		}
	}
	return nil
}

// takesHook reports whether our hook can hold a helper.
func takesHook(spec *v1alpha1.AgentWorkloadSpec, helper *corev1.Container) bool {
	return spec.Drain.Mode != v1alpha1.Signal && !HasPreStop(helper)
}

// canBeNativeSidecar reports whether a helper would do the same job among the init containers.
func canBeNativeSidecar(spec *v1alpha1.AgentWorkloadSpec, helper *corev1.Container) bool {
	alwaysRestarts := helper.RestartPolicy == nil || *helper.RestartPolicy == corev1.ContainerRestartPolicyAlways
	// The image "auto" marks settings for a proxy that Istio injects, and looks for among the containers.
	return alwaysRestarts && helper.Image != "auto" && PortNameClash(spec, helper) == ""
}

// PortNameClash returns the name of a port that keeps a helper from being held, if there is one. Where two
// containers give a port the same name, their order decides which a Service reaches, so neither may move.
func PortNameClash(spec *v1alpha1.AgentWorkloadSpec, helper *corev1.Container) string {
	if takesHook(spec, helper) || slices.Contains(unheld(spec), helper.Name) {
		return ""
	}
	for _, other := range spec.Template.Spec.Containers {
		for _, port := range helper.Ports {
			if other.Name != helper.Name && portNamed(&other, port.Name) != nil {
				return port.Name
			}
		}
	}
	return ""
}

func portNamed(container *corev1.Container, name string) *corev1.ContainerPort {
	i := slices.IndexFunc(container.Ports, func(port corev1.ContainerPort) bool { return name != "" && port.Name == name })
	if i < 0 {
		return nil
	}
	return &container.Ports[i]
}

// movePorts declares a helper's ports on the agent, with which it shares a network. On an init
// container, host ports are ignored, and so are port names by older Services and NetworkPolicies.
func movePorts(helper, agent *corev1.Container) {
	// A name in a probe or a hook resolves only in the container that declares it.
	resolve := func(port *intstr.IntOrString) {
		if named := portNamed(helper, port.StrVal); named != nil {
			*port = intstr.FromInt32(named.ContainerPort)
		}
	}
	for _, probe := range []*corev1.Probe{helper.StartupProbe, helper.LivenessProbe, helper.ReadinessProbe} {
		if probe != nil && probe.HTTPGet != nil {
			resolve(&probe.HTTPGet.Port)
		}
		if probe != nil && probe.TCPSocket != nil {
			resolve(&probe.TCPSocket.Port)
		}
	}
	if hooks := helper.Lifecycle; hooks != nil {
		for _, handler := range []*corev1.LifecycleHandler{hooks.PostStart, hooks.PreStop} {
			if handler != nil && handler.HTTPGet != nil {
				resolve(&handler.HTTPGet.Port)
			}
		}
	}
	agent.Ports, helper.Ports = append(agent.Ports, helper.Ports...), nil
}

// dropStartupProbe passes a startup probe's duties to the other probes. On a native sidecar it would
// keep the agent from starting, and for ever if the probe needs the agent, as a proxy's may.
func dropStartupProbe(helper *corev1.Container) {
	// These are Kubernetes's defaults for a probe.
	const periodSeconds, failureThreshold = 10, 3
	startup := helper.StartupProbe
	if startup == nil {
		return
	}
	helper.StartupProbe = nil
	if liveness := helper.LivenessProbe; liveness != nil {
		allowed := startup.InitialDelaySeconds + cmp.Or(startup.PeriodSeconds, periodSeconds)*cmp.Or(startup.FailureThreshold, failureThreshold)
		liveness.InitialDelaySeconds = max(liveness.InitialDelaySeconds, allowed)
	}
	if helper.ReadinessProbe == nil {
		startup.TerminationGracePeriodSeconds = nil
		helper.ReadinessProbe = startup
	}
}
