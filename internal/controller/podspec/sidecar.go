package podspec

import (
	"net"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
)

const (
	// SidecarName names the sidecar's container.
	SidecarName = "agentdrain"

	tokenVolume       = "agentdrain-token"
	serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"
	nonRootID         = int64(65532)
	// The kubelet renews a token once it is a day old, but not in a terminating pod. This leaves a
	// day for an API server outage, and the grace period is added to it.
	tokenLife = 48 * time.Hour
)

func addSidecar(pod *corev1.Pod, spec *v1alpha1.AgentWorkloadSpec, operator Operator, hookSecret string) {
	sidecar := corev1.Container{
		Name:            SidecarName,
		Image:           operator.SidecarImage,
		ImagePullPolicy: corev1.PullIfNotPresent,
		Command:         []string{"/sidecar"},
		Env: []corev1.EnvVar{
			{Name: podconfig.Env, Value: sidecarConfig(spec, operator, hookSecret)},
			{Name: podconfig.PodIPsEnv, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIPs"}}},
		},
		RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		Resources:     sidecarResources(&pod.Spec.Containers[spec.AgentIndex()]),
		ReadinessProbe: &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: kubeletRoute(podconfig.ReadyPath)},
			PeriodSeconds: 1, TimeoutSeconds: 3, FailureThreshold: 1,
		},
		Lifecycle: &corev1.Lifecycle{PreStop: hook(podconfig.PodHookPrefix, hookSecret)},
		VolumeMounts: []corev1.VolumeMount{
			{Name: tokenVolume, MountPath: path.Dir(podconfig.TokenFile), ReadOnly: true},
			// Admission gives the agent's API token to every container that has nothing mounted here.
			{Name: tokenVolume, MountPath: serviceAccountDir, ReadOnly: true},
		},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot:             new(true),
			RunAsUser:                new(nonRootID),
			RunAsGroup:               new(nonRootID),
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	// The first init container stops last.
	pod.Spec.InitContainers = slices.Insert(pod.Spec.InitContainers, 0, sidecar)
	token := &corev1.ServiceAccountTokenProjection{
		Audience:          podconfig.TokenAudience,
		Path:              path.Base(podconfig.TokenFile),
		ExpirationSeconds: new(seconds(tokenLife) + *pod.Spec.TerminationGracePeriodSeconds),
	}
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: tokenVolume, VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{ServiceAccountToken: token}}},
	}})
	bypassMesh(pod.Annotations, operator.Ledger)
}

func sidecarConfig(spec *v1alpha1.AgentWorkloadSpec, operator Operator, hookSecret string) string {
	config := podconfig.Config{
		Ledger: operator.Ledger, CA: operator.CA, HookSecret: hookSecret,
		Settings: Settings(spec), Cleanup: spec.Profile.Cleanup.Value(),
	}
	if gauge := spec.Drain.InFlight; gauge != nil {
		config.InFlight = &podconfig.Gauge{Endpoint: podconfig.Endpoint{Port: int(gauge.Port), Path: gauge.Path}, Metric: gauge.Metric}
	}
	if notify := spec.Drain.Notify; notify != nil {
		config.Notify = &podconfig.Endpoint{Port: int(notify.Port), Path: notify.Path}
	}
	// The kubelet would expand $(NAME) and $$ in a user's path.
	return strings.ReplaceAll(string(encode(config)), "$", `\u0024`)
}

func sidecarResources(agent *corev1.Container) corev1.ResourceRequirements {
	resources := corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")},
		Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("128Mi")},
	}
	// A quota on CPU limits refuses a pod in which any container has none.
	if _, limited := agent.Resources.Limits[corev1.ResourceCPU]; limited {
		resources.Limits[corev1.ResourceCPU] = resource.MustParse("500m")
	}
	return resources
}

// bypassMesh keeps our traffic from a mesh's proxy, which may start after the sidecar and stop before it.
func bypassMesh(annotations map[string]string, ledger string) {
	inbound := strconv.Itoa(podconfig.KubeletPort)
	_, outbound, _ := net.SplitHostPort(ledger)
	for key, port := range map[string]string{
		"traffic.sidecar.istio.io/excludeInboundPorts":  inbound,
		"traffic.sidecar.istio.io/excludeOutboundPorts": outbound,
		"config.linkerd.io/skip-inbound-ports":          inbound,
		"config.linkerd.io/skip-outbound-ports":         outbound,
	} {
		ports := strings.FieldsFunc(annotations[key], isListSeparator)
		if !slices.Contains(ports, port) {
			annotations[key] = strings.Join(append(ports, port), ",")
		}
	}
}

func hook(prefix, secret string) *corev1.LifecycleHandler {
	return &corev1.LifecycleHandler{HTTPGet: kubeletRoute(prefix + secret)}
}

// kubeletRoute gives the port by number, because a name resolves only in the container that declares it.
func kubeletRoute(route string) *corev1.HTTPGetAction {
	return &corev1.HTTPGetAction{Path: route, Port: intstr.FromInt32(podconfig.KubeletPort)}
}
