package integration

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/test/statusrules"
)

var _ = Describe("A workload", func() {
	var w *world
	BeforeEach(func() { w = newWorld() })

	It("gets pods that restricted Pod Security admits, with the budget on them and no API token in the sidecar", func() {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name: w.key.Namespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
		}}
		Expect(api.Update(ctx, namespace)).To(Succeed())
		Eventually(w.tryPod).Should(MatchError(ContainSubstring("violates PodSecurity")))
		w.create()
		Eventually(w.conditions).Should(beStalled(v1alpha1.ReasonInvalidTemplate, "violates PodSecurity"))

		w.change(func(s *spec) {
			s.Template.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{
				RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false),
				Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			}
		})
		pod := w.pod(w.settle()[0])
		Expect(pod.Labels).To(And(HaveKeyWithValue("app", "researcher"), HaveKeyWithValue("agentdrain.dev/workload", "researcher")))
		Expect(pod.Spec.TerminationGracePeriodSeconds).To(HaveValue(BeEquivalentTo(26)))
		Expect(w.status().Budget).To(HaveField("TerminationGracePeriodSeconds", int64(26)))
		apiToken := ContainElement(HaveField("Name", HavePrefix("kube-api-access")))
		Expect(pod.Spec.Containers[0].VolumeMounts).To(And(apiToken, HaveLen(1)))
		Expect(pod.Spec.InitContainers[0].VolumeMounts).NotTo(apiToken)
	})

	It("causes no writes when steady, and about one a second when busy", func() {
		pods := w.deploy(2)
		Eventually(w.events).WithArguments(v1alpha1.ReasonUpToDate).Should(HaveLen(1))
		before := w.writes.Load()
		w.restartController()
		Consistently(w.writes.Load, 1500*time.Millisecond).Should(Equal(before))

		w.finish()
		began := time.Now()
		for _, id := range runIDs("brief", 20) {
			Expect(w.node.pod(pods[0]).agent.Start(ctx, id, stepsHandler, nil)).Error().NotTo(HaveOccurred())
			w.result(id)
		}
		Eventually(w.status).Should(HaveField("Runs.Succeeded", int64(20)))
		// One for each second begun, and one for ProfileAccurate becoming known.
		Expect(w.writes.Load() - before).To(BeNumerically("<=", time.Since(began).Seconds()+2))
	})

	It("reports the timings of real runs, and the profile that would cover them", func() {
		pods := w.deploy(1, func(s *spec) {
			s.Profile.RunDuration, s.Profile.LongestStep = v1alpha1.RunDuration{P99: "10ms"}, "10ms"
		})
		Expect(w.conditions()).To(haveCondition(v1alpha1.ConditionProfileAccurate, metav1.ConditionUnknown, v1alpha1.ReasonNothingObserved))
		w.complete(w.load(2, pods...)...)
		Eventually(w.conditions).Should(haveCondition(v1alpha1.ConditionProfileAccurate, metav1.ConditionFalse, v1alpha1.ReasonProfileExceeded,
			"declare runDuration.p99: ", ", longestStep: "))
		Eventually(w.status).Should(HaveField("Observed.Runs", int64(2)))
		Expect(time.ParseDuration(w.status().Observed.LongestStep)).To(BeNumerically(">=", stepTime))

		w.change(func(s *spec) { s.Profile = statusrules.Workload().Spec.Profile })
		Eventually(w.conditions).Should(haveCondition(v1alpha1.ConditionProfileAccurate, metav1.ConditionTrue, v1alpha1.ReasonWithinProfile))
	})

	It("keeps its pods through an operator upgrade, even one that hashes revisions differently", func() {
		pods := w.deploy(2)
		w.stopController()
		const earlier = "earlier"
		stored := w.revisions()[0]
		Expect(api.Delete(ctx, &stored)).To(Succeed())
		stored.Name, stored.ResourceVersion, stored.Labels[v1alpha1.RevisionLabel] = w.key.Name+"-"+earlier, "", earlier
		Expect(api.Create(ctx, &stored)).To(Succeed())
		for _, pod := range w.pods() {
			pod.Labels[v1alpha1.RevisionLabel] = earlier
			Expect(api.Update(ctx, &pod)).To(Succeed())
		}

		w.operator.SidecarImage = "agentdrain:2"
		w.startController()
		w.change(replicas(3))
		Expect(w.settle()).To(ContainElements(pods))
		Expect(w.status().TargetRevision).To(Equal(earlier))
		Expect(w.pods()).To(ContainElement(HaveField("Spec.InitContainers", ConsistOf(HaveField("Image", "agentdrain:2")))))
	})

	It("keeps its runs when it is deleted, and resumes them when it is created again", func() {
		runs := w.load(2, w.deploy(2)...)
		Expect(api.Delete(ctx, w.workload())).To(Succeed())
		// The garbage collector's part.
		for _, pod := range w.pods() {
			Expect(api.Delete(ctx, &pod)).To(Succeed())
		}
		// Well within the 26s after which runs would stop even with no word of the deletion.
		Eventually(w.pods).WithTimeout(10 * time.Second).Should(BeEmpty())

		w.deploy(1)
		w.complete(runs...)
	})

	It("adopts the pods that were orphaned by an earlier one", func() {
		pods := w.deploy(2)
		runs := w.load(1, pods...)
		Expect(api.Delete(ctx, w.workload())).To(Succeed())
		for _, pod := range w.pods() {
			pod.OwnerReferences = nil
			Expect(api.Update(ctx, &pod)).To(Succeed())
		}

		Expect(w.deploy(2)).To(ConsistOf(pods))
		Expect(w.pods()).To(HaveEach(HaveField("OwnerReferences", ConsistOf(HaveField("UID", w.workload().UID)))))
		w.complete(runs...)
	})

	It("holds up no deletion of its namespace, and does not fight it", func() {
		pods := w.deploy(1)
		Expect(w.workload().Finalizers).To(BeEmpty())
		Expect(w.pod(pods[0]).Finalizers).To(BeEmpty())
		Expect(api.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.key.Namespace}})).To(Succeed())
		Eventually(w.tryPod).Should(MatchError(ContainSubstring("being terminated")))

		Expect(api.Delete(ctx, w.pod(pods[0]))).To(Succeed())
		Eventually(w.pods).Should(BeEmpty())
		Eventually(w.writes.Load).MustPassRepeatedly(20).Should(Satisfy(unchanged()))
		Expect(w.events(v1alpha1.ReasonPodsRefused)).To(BeEmpty())
		Expect(w.conditions()).NotTo(ContainElement(HaveField("Reason", v1alpha1.ReasonPodsRefused)))
	})
})

// unchanged returns a test that a value is the one that it was last given.
func unchanged() func(int64) bool {
	last := int64(-1)
	return func(value int64) bool {
		same := value == last
		last = value
		return same
	}
}
