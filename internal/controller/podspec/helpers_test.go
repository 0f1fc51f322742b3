package podspec

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestHowAHelperIsHeld(t *testing.T) {
	const (
		hooked, native, untouched = "by our hook", "as a native sidecar", "not at all"

		ownHook = "lifecycle: {preStop: {exec: {command: [bye]}}}"
	)
	for name, c := range map[string]struct{ drain, tools, annotations, want string }{
		"in mode Handoff":             {want: hooked},
		"in mode Finish":              {drain: "mode: Finish", want: hooked},
		"with its own hook":           {tools: ownHook, want: native},
		"in mode Signal":              {drain: "mode: Signal", want: native},
		"in mode Signal with a gauge": {drain: "mode: Signal, inFlight: {port: 80, metric: jobs}", want: native},
		"opted out":                   {annotations: DoNotHoldAnnotation + ": tools", want: untouched},
		"opted out in mode Signal":    {drain: "mode: Signal", annotations: DoNotHoldAnnotation + ": tools", want: untouched},
		"for Istio to fill in":        {drain: "mode: Signal", tools: "image: auto", want: untouched},
		"meant to run once":           {drain: "mode: Signal", tools: "restartPolicy: Never", want: untouched},
		"with the agent's port name":  {drain: "mode: Signal", tools: "ports: [{name: http, containerPort: 81}]", want: untouched},
	} {
		t.Run(name, func(t *testing.T) {
			change := "{container: agent, drain: {" + c.drain + "}, template: {metadata: {annotations: {" + c.annotations + "}}, spec: {" +
				"initContainers: [{name: migrate}], containers: [{name: tools, " + c.tools + "}, {name: agent, ports: [{name: http, containerPort: 80}]}]}}}"
			g, pod, want := NewWithT(t), build(t, change).Spec, workload(t, change).Spec.Template.Spec.Containers[0]
			if c.want == native {
				want.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
				g.Expect(pod.InitContainers[len(pod.InitContainers)-2:]).To(HaveExactElements(HaveField("Name", "migrate"), want))
				g.Expect(pod.Containers).To(ConsistOf(And(HaveField("Name", "agent"), HaveField("Lifecycle.PreStop", Not(BeNil())))))
				return
			}
			if c.want == hooked {
				want.Lifecycle = &corev1.Lifecycle{PreStop: hook("/prestop/helper/", "hush")}
			}
			g.Expect(pod.Containers).To(HaveExactElements(want, HaveField("Name", "agent")))
		})
	}
}

func TestAHelperThatBecomesANativeSidecarStaysReachableAndDelaysNoStart(t *testing.T) {
	g := NewWithT(t)
	pod := build(t, `
drain: {mode: Signal}
template:
  spec:
    containers:
    - {name: agent}
    - name: proxy
      ports: [{name: https, containerPort: 8443, hostPort: 443}]
      startupProbe: {httpGet: {port: https}, failureThreshold: 30, terminationGracePeriodSeconds: 5}
      livenessProbe: {tcpSocket: {port: https}}
      lifecycle: {preStop: {httpGet: {port: https}}}`)
	var want corev1.Container
	g.Expect(yaml.UnmarshalStrict([]byte(`
name: proxy
restartPolicy: Always
readinessProbe: {httpGet: {port: 8443}, failureThreshold: 30}
livenessProbe: {tcpSocket: {port: 8443}, initialDelaySeconds: 300}
lifecycle: {preStop: {httpGet: {port: 8443}}}`), &want)).To(Succeed())
	g.Expect(pod.Spec.InitContainers).To(BeComparableTo([]corev1.Container{want}))
	g.Expect(pod.Spec.Containers[0].Ports).To(ConsistOf(corev1.ContainerPort{Name: "https", ContainerPort: 8443, HostPort: 443}))
}
