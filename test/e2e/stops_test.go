//go:build e2e

package e2e

import (
	"context"
	"io"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

// underAShell makes PID 1 a shell that passes no signal on.
func underAShell(s *spec) {
	pod := &s.Template.Spec
	pod.Volumes = []corev1.Volume{{Name: "bin", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	pod.SecurityContext.RunAsUser = new(int64(65532))
	agent := &pod.Containers[0]
	agent.VolumeMounts = []corev1.VolumeMount{{Name: "bin", MountPath: "/app"}}
	pod.InitContainers = []corev1.Container{{
		Name: "install", Image: testcluster.QuirkyAgentImage, Args: []string{"/app/agent"},
		VolumeMounts: agent.VolumeMounts, SecurityContext: agent.SecurityContext,
	}}
	agent.Image, agent.Command = testcluster.BusyboxImage, []string{"/bin/sh", "-c", "/app/agent; exit 1"}
}

var _ = Describe("A pod", func() {
	DescribeTable("that is deleted hands off every run", func(ctx context.Context, change testcluster.Change) {
		workload, pods := deploy(ctx, two, testcluster.Lingering(15), change)
		startRuns(ctx, 3, pods[0])
		Expect(sandbox.Delete(ctx, &pods[0])).To(Succeed())
		Expect(recordOf(ctx, workload, pods[0])).To(And(HaveField("Reason", "Terminated"), counted("HandedOff", 3)))
		Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(HaveField("Hosts", HaveLen(2))))
	},
		Entry("from an image with no shell", roomy),
		Entry("under a shell that swallows SIGTERM", underAShell),
		Entry("on SIGTERM alone, when the template has its own preStop", testcluster.Agent(func(agent *corev1.Container) {
			agent.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{
				HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromInt32(testcluster.AgentPort)},
			}}
		})),
	)

	DescribeTable("keeps serving, and repeats no step, when only its agent is restarted",
		func(ctx context.Context, restart func(context.Context, corev1.Pod)) {
			workload, pods := deploy(ctx, one, roomy, testcluster.Lingering(15), testcluster.Agent(func(agent *corev1.Container) {
				agent.LivenessProbe = &corev1.Probe{
					ProbeHandler:        corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(testcluster.AgentPort)}},
					InitialDelaySeconds: 5, PeriodSeconds: 1, TimeoutSeconds: 10,
				}
			}))
			ids := startRuns(ctx, 3, pods...)
			restart(ctx, pods[0])
			Eventually(ctx, current(pods[0])).Should(haveRestarted("ContainerStatuses", 1))
			Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(stayedOn(pods[0])))
			Expect(describeRun(pods[0], ids[0])(ctx)).To(And(counted("Handoffs", 1), counted("Crashes", 0)))
			Expect(testcluster.Names(settle(ctx, workload))).To(Equal(testcluster.Names(pods)))
		},
		Entry("by a liveness probe", func(ctx context.Context, pod corev1.Pod) {
			must(sandbox.Request(pod, http.MethodPost, "/sicken").DoRaw(ctx))
		}),
		Entry("by SIGTERM with no hook", func(ctx context.Context, pod corev1.Pod) {
			Expect(cluster.Signal(ctx, pod, testcluster.AgentContainer, "TERM")).To(Succeed())
		}),
	)

	It("repeats nothing when its sidecar is killed in mid-step", func(ctx context.Context) {
		_, pods := deploy(ctx, two, testcluster.Lingering(12), lease("30s"))
		startRuns(ctx, 3, pods[0])
		Expect(cluster.Signal(ctx, pods[0], podspec.SidecarName, "KILL")).To(Succeed())
		Eventually(ctx, current(pods[0])).Should(haveRestarted("InitContainerStatuses", 1))
		Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(stayedOn(pods[0])))
	})

	It("loses no acknowledged step when it is force-deleted", func(ctx context.Context) {
		workload, pods := deploy(ctx, two, testcluster.Lingering(12))
		startRuns(ctx, 3, pods[0])
		Expect(sandbox.Delete(ctx, &pods[0], client.GracePeriodSeconds(0))).To(Succeed())
		Expect(recordOf(ctx, workload, pods[0])).To(counted("Admitted", 3))
		expectOnlyStepsInFlightRepeated(ctx)
	})

	It("can write nothing when it is thawed after it was fenced", func(ctx context.Context) {
		workload, pods := deploy(ctx, two, sandbox.Blocking(15), lease("5s"))
		frozen := pods[0]
		ids := startRuns(ctx, 3, frozen)
		signal := func(name string) {
			for _, container := range []string{testcluster.AgentContainer, podspec.SidecarName} {
				Expect(cluster.Signal(ctx, frozen, container, name)).To(Succeed())
			}
		}
		signal("STOP")
		Expect(recordOf(ctx, workload, frozen)).To(And(HaveField("Reason", "LeaseExpired"), counted("Orphaned", 3)))
		signal("CONT")
		expectOnlyStepsInFlightRepeated(ctx)
		for _, id := range ids {
			Eventually(ctx, describeRun(pods[1], id)).Should(And(HaveField("State", agentdrain.Succeeded), counted("Checkpoints", 15)))
		}
		settle(ctx, workload, frozen)
	})

	It("leaves right after propagation if it is empty, whatever its grace, and logs each phase", func(ctx context.Context) {
		workload, pods := deploy(ctx, one, func(s *spec) { s.Profile.LongestStep = "1h" })
		Expect(pods[0].Spec.TerminationGracePeriodSeconds).To(HaveValue(BeNumerically(">", 3600)))
		// The log goes with the pod, so the stream must be open first.
		log := must(sandbox.FollowLog(ctx, pods[0], podspec.SidecarName))
		defer log.Close()
		Expect(sandbox.Delete(ctx, &pods[0])).To(Succeed())
		settle(ctx, workload, pods...)
		Expect(io.ReadAll(log)).To(MatchRegexp(`(?s)"Accepting","took":.*"Draining","took":.*"Stopping","took":`))
	})
})

var _ = Describe("A run", func() {
	It("takes a step of five leases once", func(ctx context.Context) {
		_, pods := deploy(ctx, two, quirky, lease("5s"))
		startQuirky(ctx, pods[0], 1, "step=25s")
		Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(stayedOn(pods[0])))
	})

	It("is fenced and resumed when a step hangs past stepTimeout", func(ctx context.Context) {
		_, pods := deploy(ctx, one, quirky, func(s *spec) { s.Runs.StepTimeout = "8s" })
		hung, neighbour := startQuirky(ctx, pods[0], 4, "hang=2"), startQuirky(ctx, pods[0], 12)
		Expect(must(sandbox.AwaitRuns(ctx)).Runs).To(And(
			HaveKeyWithValue(hung, counted("Repeated", 1)), HaveKeyWithValue(neighbour, counted("Repeated", 0))))
	})

	It("is Held after it has killed its process maxCrashes times, and its neighbours complete", func(ctx context.Context) {
		workload, pods := deploy(ctx, testcluster.Replicas(3), quirky, testcluster.Steps(10))
		must(sandbox.StartRuns(ctx, 2, pods...))
		// It starts last, since no run can be started on a pod that it has killed. The witness does not wait for it.
		const poison = "poison"
		must(sandbox.Request(pods[0], http.MethodPost, "/runs/"+poison).Param("crash", "3").DoRaw(ctx))
		Expect(awaitCondition(ctx, workload, v1alpha1.ConditionRunsHealthy, metav1.ConditionFalse).Message).
			To(And(ContainSubstring(poison), ContainSubstring("CrashLoop")))
		must(sandbox.AwaitRuns(ctx))
		Eventually(ctx, statusOf(workload)).Should(HaveField("Runs", Equal(&v1alpha1.RunCounts{Held: 1, Succeeded: 6})))
	})

	DescribeTable("whose agent is killed follows runs.resume", func(ctx context.Context, resume v1alpha1.ResumePolicy, want v1alpha1.RunCounts) {
		workload, pods := deploy(ctx, one, testcluster.Steps(1000), func(s *spec) { s.Runs.Resume = resume })
		startRuns(ctx, 2, pods...)
		Expect(cluster.Signal(ctx, pods[0], testcluster.AgentContainer, "KILL")).To(Succeed())
		Eventually(ctx, current(pods[0])).Should(haveRestarted("ContainerStatuses", 1))
		Eventually(ctx, statusOf(workload)).Should(HaveField("Runs", Equal(&want)))
		Expect(must(sandbox.Report(ctx)).Repeated).To(BeZero())
	},
		Entry("Manual", v1alpha1.ResumePolicy("Manual"), v1alpha1.RunCounts{Held: 2}),
		Entry("Never", v1alpha1.ResumePolicy("Never"), v1alpha1.RunCounts{Failed: 2}),
	)
})
