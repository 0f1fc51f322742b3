package podspec

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
	"github.com/agentdrain/agentdrain/test/statusrules"
)

var (
	operator = Operator{SidecarImage: "agentdrain:1", Ledger: "ledger:7443", CA: "certificate"}
	identity = Identity{Suffix: "abcde", HookSecret: "hush"}
)

// workload merges YAML into the spec of a valid workload.
func workload(t *testing.T, change string) *v1alpha1.AgentWorkload {
	t.Helper()
	w := statusrules.Workload()
	NewWithT(t).Expect(yaml.UnmarshalStrict([]byte(change), &w.Spec)).To(Succeed())
	w.Spec.Default()
	return w
}

func build(t *testing.T, change string) *corev1.Pod {
	t.Helper()
	g, w := NewWithT(t), workload(t, change)
	before := w.DeepCopy()
	pod, err := Build(w, RevisionOf(&w.Spec), operator, identity)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(w).To(BeComparableTo(before), "Build changed the workload")
	return pod
}

func TestWhatStartsARollout(t *testing.T) {
	hash := func(change string) string { return RevisionOf(&workload(t, change).Spec).Hash }
	for change, starts := range map[string]bool{
		"template: {metadata: {annotations: {a: b}}}":    true,
		"profile: {longestStep: 16s}":                    true,
		"drain: {maxGracePeriod: 20s}":                   true,
		"drain: {mode: Finish}":                          true,
		"drain: {notify: {port: 80, path: /stop}}":       true,
		"runs: {checkpointVersion: '2'}":                 true,
		"runs: {alsoResumes: ['0']}":                     true,
		"replicas: 9":                                    false,
		"container: agent":                               false,
		"profile: {longestStep: 15000ms}":                false,
		"profile: {runDuration: {p99: 3h}}":              false,
		"drain: {timeout: 1h, maxGracePeriod: 1h}":       false,
		"rollout: {paused: true, maxSurge: 3}":           false,
		"runs: {lease: 5s, maxPerPod: 2, resume: Never}": false,
	} {
		changed := hash(change) != hash("")
		NewWithT(t).Expect(changed).To(Equal(starts), change)
	}
	NewWithT(t).Expect(hash("runs: {alsoResumes: [a, b]}")).To(Equal(hash("runs: {alsoResumes: [b, a]}")))
}

func TestAStoredRevisionHashesAsItsSpecDid(t *testing.T) {
	g := NewWithT(t)
	revision := RevisionOf(&workload(t, "{drain: {mode: Finish, inFlight: {port: 80, metric: jobs}}, runs: {alsoResumes: [b]}}").Spec)
	var stored v1alpha1.AgentWorkloadSpec
	g.Expect(json.Unmarshal(encode(revision.Spec), &stored)).To(Succeed())
	g.Expect(RevisionOf(&stored).Hash).To(Equal(revision.Hash))
}

func TestTheSidecarComesFirstAndTheAgentGetsTheHook(t *testing.T) {
	g := NewWithT(t)
	pod := build(t, `
container: agent
drain: {notify: {port: 80, path: "/stop/$(HOME)$$"}}
template:
  spec:
    terminationGracePeriodSeconds: 1
    initContainers: [{name: migrate}]
    containers: [{name: proxy}, {name: agent}]`)
	g.Expect(pod.Spec.InitContainers).To(HaveExactElements(HaveField("Name", SidecarName), HaveField("Name", "migrate")))
	g.Expect(pod.Spec.TerminationGracePeriodSeconds).To(HaveValue(BeEquivalentTo(30)))
	g.Expect(pod.Spec.Containers[0].Lifecycle.PreStop.HTTPGet.Path).To(Equal("/prestop/helper/hush"))
	g.Expect(pod.Spec.Containers[1].Lifecycle.PreStop.HTTPGet.Path).To(Equal("/prestop/agent/hush"))

	sidecar := pod.Spec.InitContainers[0]
	g.Expect(sidecar.RestartPolicy).To(HaveValue(Equal(corev1.ContainerRestartPolicyAlways)))
	g.Expect(sidecar.Lifecycle.PreStop.HTTPGet.Path).To(Equal("/prestop/pod/hush"))
	g.Expect(sidecar.Env[0].Value).NotTo(ContainSubstring("$"))
	var config podconfig.Config
	g.Expect(json.Unmarshal([]byte(sidecar.Env[0].Value), &config)).To(Succeed())
	g.Expect(config).To(Equal(podconfig.Config{
		Ledger: "ledger:7443", CA: "certificate", HookSecret: "hush", Cleanup: 4 * time.Second,
		Notify: &podconfig.Endpoint{Port: 80, Path: "/stop/$(HOME)$$"},
		Settings: run.PodSettings{
			Mode: run.ModeHandoff, Propagation: 5 * time.Second, SafePoint: 17 * time.Second, PreStop: 22 * time.Second, CheckpointVersion: "1",
		},
	}))
}

func TestSignalPodsSleepAndAreToldTheirDeadline(t *testing.T) {
	g := NewWithT(t)
	pod := build(t, "drain: {mode: Signal, propagation: 2500ms}")
	g.Expect(pod.Spec.InitContainers).To(BeEmpty())
	g.Expect(pod.Spec.Volumes).To(BeEmpty())
	g.Expect(pod.Spec.Containers[0].Env).To(ConsistOf(corev1.EnvVar{Name: DeadlineEnv, Value: "1200"}))
	g.Expect(pod.Spec.Containers[0].Lifecycle.PreStop.Sleep.Seconds).To(BeEquivalentTo(3))

	g.Expect(build(t, "drain: {mode: Signal, propagation: 0s}").Spec.Containers[0].Lifecycle).To(BeNil())
	g.Expect(build(t, "drain: {mode: Signal, inFlight: {port: 80, metric: jobs}}").Spec.InitContainers).To(HaveLen(1))
}

func TestATemplatesOwnHookIsKept(t *testing.T) {
	const own = "template: {spec: {containers: [{name: agent, lifecycle: {preStop: {exec: {command: [bye]}}}}]}}\n"
	for drain, clashes := range map[string]bool{
		"{}": false, "{mode: Finish}": false, "{mode: Signal, inFlight: {port: 80, metric: jobs}}": false,
		"{mode: Finish, inFlight: {port: 80, metric: jobs}}": true,
	} {
		g, change := NewWithT(t), own+"drain: "+drain
		g.Expect(build(t, change).Spec.Containers[0].Lifecycle.PreStop).To(
			Equal(&corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"bye"}}}))
		g.Expect(PreStopClash(&workload(t, change).Spec)).To(Equal(clashes), drain)
	}
}

func TestMeshPortsAreMergedWithTheTemplates(t *testing.T) {
	pod := build(t, `template: {metadata: {annotations: {
  traffic.sidecar.istio.io/excludeOutboundPorts: "5432, 6379", config.linkerd.io/skip-inbound-ports: "7422"}}}`)
	NewWithT(t).Expect(pod.Annotations).To(And(
		HaveKeyWithValue("traffic.sidecar.istio.io/excludeOutboundPorts", "5432,6379,7443"),
		HaveKeyWithValue("traffic.sidecar.istio.io/excludeInboundPorts", "7422"),
		HaveKeyWithValue("config.linkerd.io/skip-inbound-ports", "7422"),
		HaveKeyWithValue("config.linkerd.io/skip-outbound-ports", "7443")))
}

func TestTheSidecarLimitsCPUOnlyWhereTheAgentDoes(t *testing.T) {
	g := NewWithT(t)
	g.Expect(build(t, "").Spec.InitContainers[0].Resources.Limits).NotTo(HaveKey(corev1.ResourceCPU))
	limited := build(t, "template: {spec: {containers: [{name: agent, resources: {limits: {cpu: 2}}}]}}")
	g.Expect(limited.Spec.InitContainers[0].Resources.Limits).To(HaveKeyWithValue(corev1.ResourceCPU, resource.MustParse("500m")))
}

func TestWhichPodsMayBeShielded(t *testing.T) {
	for change, want := range map[string]time.Duration{
		"":                      0,
		"drain: {mode: Finish}": 1213 * time.Second,
		"drain: {mode: Signal}": 0,
		"drain: {mode: Finish, maxGracePeriod: 10m}":                                                          0,
		"{drain: {mode: Finish}, template: {metadata: {annotations: {karpenter.sh/do-not-disrupt: 'true'}}}}": 0,
	} {
		NewWithT(t).Expect(ShieldOf(build(t, change))).To(Equal(Shield{For: want}), change)
	}
}

func TestAShieldReadsBackAsItWasSet(t *testing.T) {
	g, pod := NewWithT(t), build(t, "drain: {mode: Finish}")
	idle, since := ShieldOf(pod), time.Unix(1e9, 0)
	for _, shield := range []Shield{{For: idle.For, BusySince: since, Up: true}, {For: idle.For, BusySince: since}, idle} {
		SetShield(pod, shield)
		g.Expect(ShieldOf(pod)).To(BeComparableTo(shield))
		_, marked := pod.Annotations[doNotDisruptAnnotation]
		g.Expect(marked).To(Equal(shield.Up))
	}
}

func TestTemplatesThatAWorkloadCannotUse(t *testing.T) {
	for change, want := range map[string]string{
		"template: {metadata: {annotations: {agentdrain.dev/do-not-hold: tols}}}": `names "tols"`,
		"container: nobody":                                                             "spec.container",
		"template: {spec: {restartPolicy: Never}}":                                      "restartPolicy",
		"template: {spec: {activeDeadlineSeconds: 5}}":                                  "activeDeadlineSeconds",
		"template: {spec: {hostNetwork: true}}":                                         "hostNetwork",
		"template: {spec: {containers: [{name: web, ports: [{containerPort: 7422}]}]}}": `"web" must not use port 7422`,
	} {
		NewWithT(t).Expect(Validate(&workload(t, change).Spec)).To(MatchError(ContainSubstring(want)))
	}
	NewWithT(t).Expect(Validate(&workload(t, "{drain: {mode: Signal}, template: {spec: {hostNetwork: true}}}").Spec)).To(Succeed())
}

func TestLongNamesMakeValidPodNames(t *testing.T) {
	for dot := 50; dot < 62; dot++ {
		name := podName(strings.Repeat("a", dot)+"."+strings.Repeat("b", 62-dot)+"-0123456789", "abcde")
		NewWithT(t).Expect(validation.IsDNS1123Subdomain(name)).To(BeEmpty())
		NewWithT(t).Expect(len(name)).To(BeNumerically("<=", 63))
	}
}

func TestWhatIsDeclaredOfAPod(t *testing.T) {
	now := time.Unix(1e9, 0)
	force := func(p *corev1.Pod) { p.Annotations[v1alpha1.ForceDrainAnnotation] = "true" }
	for name, c := range map[string]struct {
		change func(*corev1.Pod)
		want   run.PodDeclaration
	}{
		"serving":                {func(*corev1.Pod) {}, run.PodDeclaration{}},
		"forced while it serves": {force, run.PodDeclaration{}},
		"chosen, and forced": {
			func(p *corev1.Pod) { MarkDraining(p, run.ReasonRollout, true); force(p) },
			run.PodDeclaration{Drain: run.ReasonRollout, NoWait: true, Force: true},
		},
		"noticed draining": {func(p *corev1.Pod) { MarkDraining(p, run.ReasonTerminated, false) }, run.PodDeclaration{}},
		"relabelled by hand": {
			func(p *corev1.Pod) { p.Labels[v1alpha1.ServingLabel] = "false" }, run.PodDeclaration{Drain: run.ReasonScaleDown},
		},
		"deleted with less than its grace": {
			func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{Time: now.Add(10 * time.Second)} },
			run.PodDeclaration{Terminating: true, CutoffIn: 10 * time.Second},
		},
		"failed": {
			func(p *corev1.Pod) { p.Status = corev1.PodStatus{Phase: corev1.PodFailed} }, run.PodDeclaration{Ended: true, AgentDown: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, pod := NewWithT(t), build(t, "")
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{
				{Name: "agent", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}, {Name: "proxy"},
			}
			c.change(pod)
			declared, ours := Declare(pod, now)
			g.Expect(ours).To(BeTrue())
			c.want.Name, c.want.Revision, c.want.Settings = pod.Name, pod.Labels[v1alpha1.RevisionLabel], declared.Settings
			g.Expect(declared).To(Equal(c.want))
		})
	}
	_, ours := Declare(&corev1.Pod{}, now)
	NewWithT(t).Expect(ours).To(BeFalse())
}
