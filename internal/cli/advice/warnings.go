package advice

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/budget"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
)

// longGrace is the most that a hung container should get before its restart.
const longGrace = time.Minute

var (
	shells      = []string{"sh", "bash", "ash", "dash", "zsh", "ksh"}
	commandFlag = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
	// handsOver matches a script that replaces its shell with a program, or forwards signals.
	handsOver = regexp.MustCompile(`(?m)(^|[;&|]|\bthen|\belse)\s*(exec\s+[^\s\d<>&]|trap\s.*\b(SIGTERM|TERM|15)\b)`)
)

// Warnings lists what would spoil a drain of a valid spec that has its defaults. None repeats a
// command or a variable, which may hold a secret.
func Warnings(spec *v1alpha1.AgentWorkloadSpec) []string {
	b := budget.Of(spec)
	pod := &spec.Template.Spec
	var warnings []string
	for i := range pod.Containers {
		container := &pod.Containers[i]
		if i == spec.AgentIndex() {
			warnings = append(warnings, shell(container), ownHook(spec, container))
		} else {
			warnings = append(warnings, notHeld(spec, container))
		}
		warnings = append(warnings, liveness(container, b))
	}
	warnings = append(warnings, istio(&spec.Template), linkerd(&spec.Template))
	// Every live Deployment has the default, which says nothing of its agent.
	if own := pod.TerminationGracePeriodSeconds; own != nil && *own != corev1.DefaultTerminationGracePeriodSeconds && *own > int64(b.Grace.Seconds()) {
		warnings = append(warnings, fmt.Sprintf("the template's terminationGracePeriodSeconds of %d is replaced by the budget's %.0f. "+
			"If the agent needs that long, raise the profile; if not, remove the field.", *own, b.Grace.Seconds()))
	}
	return slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" })
}

func shell(container *corev1.Container) string {
	words := slices.Concat(container.Command, container.Args)
	if len(words) > 1 && slices.Contains([]string{"env", "busybox"}, path.Base(words[0])) {
		words = words[1:]
	}
	if len(words) == 0 || !slices.Contains(shells, path.Base(words[0])) {
		return ""
	}
	if flag := slices.IndexFunc(words, commandFlag.MatchString); flag > 0 && handsOver.MatchString(strings.Join(words[flag+1:], "\n")) {
		return ""
	}
	return fmt.Sprintf("container %q has a shell as PID 1, which may keep SIGTERM from the agent. "+
		"Run the program directly, or end the script with `exec PROGRAM`.", container.Name)
}

func ownHook(spec *v1alpha1.AgentWorkloadSpec, agent *corev1.Container) string {
	switch {
	case podspec.PreStopClash(spec):
		return fmt.Sprintf("container %q has its own preStop hook, so an eviction will not wait for the gauge to read zero. Remove the hook.", agent.Name)
	case spec.Drain.Mode == v1alpha1.Signal && podspec.HasPreStop(agent):
		return fmt.Sprintf("container %q has its own preStop hook, which replaces the propagation sleep. "+
			"Remove it, or set drain.propagation to the time that it takes.", agent.Name)
	}
	return ""
}

func notHeld(spec *v1alpha1.AgentWorkloadSpec, helper *corev1.Container) string {
	port := podspec.PortNameClash(spec, helper)
	if port == "" {
		return ""
	}
	return fmt.Sprintf("container %q may exit while the agent still drains. It cannot be held, because another container "+
		"also has a port named %q. Rename one of them.", helper.Name, port)
}

func liveness(container *corev1.Container, b budget.Budget) string {
	probe := container.LivenessProbe
	if probe == nil || probe.TerminationGracePeriodSeconds != nil || b.Grace <= longGrace {
		return ""
	}
	return fmt.Sprintf("the liveness probe of container %q inherits the grace period, so a hung process may wait %s for its restart. "+
		"Set livenessProbe.terminationGracePeriodSeconds.", container.Name, v1alpha1.NewDuration(b.Grace))
}

func istio(template *corev1.PodTemplateSpec) string {
	const inject, native = "sidecar.istio.io/inject", "sidecar.istio.io/nativeSidecar"
	asked := cmp.Or(template.Labels[inject], template.Annotations[inject])
	injected := asked == "true" || asked == "" && template.Labels["istio.io/rev"] != ""
	config := template.Annotations["proxy.istio.io/config"]
	if !injected || template.Annotations[native] == "true" || strings.Contains(config, "terminationDrainDuration") {
		return ""
	}
	return "Istio's proxy exits 5s into a shutdown unless it is a native sidecar. Annotate the template with " + native + `: "true".`
}

func linkerd(template *corev1.PodTemplateSpec) string {
	const native = "config.alpha.linkerd.io/proxy-enable-native-sidecar"
	if template.Annotations["linkerd.io/inject"] != "enabled" || template.Annotations[native] == "true" {
		return ""
	}
	return "Linkerd's proxy may exit before the agent unless it is a native sidecar. Annotate the template with " + native + `: "true".`
}
