package integration

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

func noSurge(s *spec) {
	s.Rollout.MaxSurge, s.Rollout.MaxUnavailable = new(intstr.FromInt32(0)), new(intstr.FromInt32(1))
}

func checkpoints(version v1alpha1.CheckpointVersion, alsoResumes ...v1alpha1.CheckpointVersion) func(*spec) {
	return func(s *spec) { s.Runs.CheckpointVersion, s.Runs.AlsoResumes = version, alsoResumes }
}

var _ = Describe("A rollout", func() {
	var w *world
	BeforeEach(func() { w = newWorld() })

	It("moves each run once, repeats no step, and leaves a record of each pod", func() {
		old := w.deploy(4)
		runs := w.load(3, old...)
		w.change(image("agent:v2"))
		updated := w.settle()

		Expect(updated).To(ConsistOf(w.serving("agent:v2")))
		Expect(w.node.peak()).To(Equal(5))
		for _, id := range runs {
			Expect(w.path(id)).To(HaveExactElements(BeElementOf(old), BeElementOf(updated)), "run %s", id)
		}
		w.complete(runs...)
		status := w.status()
		Expect(status.StableRevision).To(Equal(status.TargetRevision))
		Expect(status.Drains).To(And(HaveLen(4), HaveEach(And(
			HaveField("Pod", BeElementOf(old)), HaveField("Reason", "Rollout"),
			HaveField("Admitted", int64(3)), HaveField("HandedOff", int64(3))))))
		events := w.events("PodDrained")
		Expect(events).To(And(HaveLen(4), HaveEach(HaveField("Note", ContainSubstring("3 admitted = 0 finished + 0 failed + 3 handed off")))))

		By("announcing no record again after a restart, even once its Event has expired")
		Expect(api.Delete(ctx, &events[0])).To(Succeed())
		w.restartController()
		w.change(replicas(3))
		w.settle()
		Expect(w.events("PodDrained")).To(And(HaveLen(4), Not(ContainElement(HaveField("Name", events[0].Name)))))
	})

	It("is held by a withheld checkpoint, and names the pod and the run, across a controller restart", func() {
		old := w.deploy(2)
		w.start(old[0], "stubborn")
		runs := w.load(2, old[1])
		w.withhold("stubborn")
		w.change(image("agent:v2"))
		Eventually(w.conditions).Should(beWaiting(v1alpha1.ReasonWaitingForHandoff, old[0], `"stubborn"`, "kubectl"))
		Eventually(w.status).Should(HaveField("AvailableReplicas", int32(3)))

		w.restartController()
		// A new generation shows that what follows is the new controller's word.
		w.change(func(s *spec) { s.Runs.MaxCrashes = 4 })
		Eventually(w.conditions).Should(beWaiting(v1alpha1.ReasonWaitingForHandoff, old[0], `"stubborn"`))
		Consistently(w.serving).WithArguments("agent:v1").Should(ConsistOf(old[1]))
		Expect(w.pod(old[0]).DeletionTimestamp).To(BeNil())
		Expect(w.status().Draining).To(ConsistOf(And(HaveField("Name", old[0]), HaveField("Moving", int64(1)))))

		w.release("stubborn")
		w.settle()
		w.complete(append(runs, "stubborn")...)
	})

	It("drains no old pod while new ones never become ready, and stalls at its deadline", func() {
		old := w.deploy(2)
		runs := w.load(1, old...)
		w.change(image(missingImage), func(s *spec) { s.Rollout.ProgressDeadline = "500ms" })
		Eventually(w.conditions).Should(beStalled(v1alpha1.ReasonProgressDeadlineExceeded, "ImagePullBackOff", "describe pod"))
		Expect(w.serving("agent:v1")).To(ConsistOf(old))
		Expect(w.conditions()).To(haveCondition(v1alpha1.ConditionAvailable, metav1.ConditionTrue, v1alpha1.ReasonEnoughReplicas))
		Eventually(w.events).WithArguments(v1alpha1.ReasonProgressDeadlineExceeded).Should(HaveLen(1))

		w.change(image("agent:v1"))
		Expect(w.settle()).To(ConsistOf(old))
		w.complete(runs...)
	})

	It("stalls when new code rejects runs, replaces a lost pod with old code, and rolls back", func() {
		old := w.deploy(3)
		runs := w.load(2, old...)
		w.change(image(rejectingImage))
		Eventually(w.conditions).Should(beStalled(v1alpha1.ReasonRunsRejected, "maxRejected"))
		spared := w.serving("agent:v1")
		Expect(spared).To(ContainElements(BeElementOf(old), BeElementOf(old)))

		Expect(api.Delete(ctx, w.pod(spared[0]))).To(Succeed())
		Eventually(w.serving).WithArguments("agent:v1").Should(And(HaveLen(len(spared)), Not(ContainElement(spared[0]))))
		Expect(w.conditions()).To(beStalled(v1alpha1.ReasonRunsRejected))

		w.change(image("agent:v1"))
		Expect(w.settle()).To(ConsistOf(w.serving("agent:v1")))
		w.complete(runs...)
	})

	It("holds a rejected run that has no old pod to go back to, until the next revision", func() {
		old := w.deploy(1, noSurge)
		w.start(old[0], "unlucky")
		w.change(image(rejectingImage))
		Eventually(w.conditions).Should(And(
			beStalled(v1alpha1.ReasonRunsRejected),
			haveCondition(v1alpha1.ConditionRunsHealthy, metav1.ConditionFalse, v1alpha1.ReasonRunsHeld, `"unlucky": Rejected`)))

		w.change(image("agent:v3"))
		w.settle()
		w.complete("unlucky")
	})

	It("moves runs forwards by alsoResumes, and leaves those that a rollback cannot resume to finish", func() {
		old := w.deploy(1)
		w.start(old[0], "long")
		w.change(image("agent:v2"), checkpoints("2", "1"))
		second := w.settle()
		Expect(w.path("long")).To(HaveExactElements(old[0], second[0]))

		w.change(image("agent:v1"), checkpoints("1"))
		Eventually(w.conditions).Should(And(beReady(), ContainElement(And(
			HaveField("Type", v1alpha1.ConditionDrained), HaveField("Message", ContainSubstring(second[0]))))))
		Eventually(w.checkpoints).WithArguments("long").Should(BeNumerically(">", w.checkpoints("long")+2))
		Expect(w.path("long")).To(HaveLen(2))

		By("moving it once the old code is declared able")
		w.change(checkpoints("1", "2"))
		third := w.settle()
		Expect(w.path("long")).To(HaveExactElements(old[0], second[0], third[0]))
		w.complete("long")
	})

	It("stalls if it would strand a waiting run", func() {
		old := w.deploy(1)
		w.start(old[0], "asleep")
		w.change(replicas(0))
		w.settle()
		w.change(image("agent:v2"), checkpoints("2"))
		Eventually(w.conditions).Should(beStalled(v1alpha1.ReasonRunsStranded, `"asleep"`, "alsoResumes"))

		By("scaling up with the code that can resume it")
		w.change(replicas(1))
		w.complete("asleep")
		Expect(w.settle()).To(ConsistOf(w.serving("agent:v2")))
	})

	It("needs no spare room with maxSurge 0", func() {
		w.node.capacity.Store(2)
		runs := w.load(2, w.deploy(2, noSurge)...)
		w.change(image("agent:v2"))
		Expect(w.settle()).To(ConsistOf(w.serving("agent:v2")))
		Expect(w.node.peak()).To(Equal(2))
		w.complete(runs...)
	})

	It("drains to make room in a full quota, and says what new pods wait for", func() {
		old := w.deploy(1, noSurge)
		full := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1")}
		quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: w.key.Namespace, Name: "tight"}, Spec: corev1.ResourceQuotaSpec{Hard: full}}
		Expect(api.Create(ctx, quota)).To(Succeed())
		// The quota controller's part.
		quota.Status = corev1.ResourceQuotaStatus{Hard: full, Used: full}
		Expect(api.Status().Update(ctx, quota)).To(Succeed())
		Eventually(w.tryPod).Should(MatchError(ContainSubstring("exceeded quota")))

		w.change(image("agent:v2"))
		Eventually(w.pods).Should(BeEmpty())
		Eventually(w.conditions).Should(beWaiting(v1alpha1.ReasonPodsRefused, "exceeded quota: tight"))
		Expect(api.Delete(ctx, quota)).To(Succeed())
		Expect(w.settle()).NotTo(ContainElements(old))
	})

	It("stays where it is while paused, and scales with old code", func() {
		old := w.deploy(1)
		w.change(paused(true), image("agent:v2"), replicas(2))
		Eventually(w.status).Should(HaveField("AvailableReplicas", int32(2)))
		Expect(w.conditions()).To(beWaiting(v1alpha1.ReasonPaused, "rollout resume"))
		Expect(w.serving("agent:v1")).To(And(HaveLen(2), ContainElements(old)))
		Expect(w.pods()).To(HaveLen(2))

		w.change(paused(false))
		Expect(w.settle()).To(ConsistOf(w.serving("agent:v2")))
	})

	It("turns to a new revision in mid-rollout", func() {
		old := w.deploy(2)
		w.start(old[0], "slow")
		runs := w.load(2, old[1])
		w.withhold("slow")
		w.change(image("agent:v2"))
		Eventually(w.conditions).Should(beWaiting(v1alpha1.ReasonWaitingForHandoff))

		w.change(image("agent:v3"))
		Eventually(w.conditions).ShouldNot(BeEmpty())
		w.release("slow")
		final := w.settle()
		Expect(final).To(ConsistOf(w.serving("agent:v3")))
		Expect(w.node.peak()).To(Equal(3))
		w.complete(append(runs, "slow")...)
	})

	It("waits for a lost ledger, and meanwhile still creates pods", func() {
		old := w.deploy(2)
		runs := w.load(1, old...)
		w.ledger.Stop()
		Eventually(w.conditions).Should(And(beReady(),
			haveCondition(v1alpha1.ConditionRunsHealthy, metav1.ConditionUnknown, v1alpha1.ReasonLedgerUnreachable)))

		w.change(image("agent:v2"), func(s *spec) { s.Rollout.MaxUnavailable = new(intstr.FromInt32(1)) })
		Eventually(w.serving).WithArguments("agent:v2").Should(HaveLen(1))
		Eventually(w.conditions).Should(beWaiting(v1alpha1.ReasonLedgerUnreachable))
		Consistently(w.serving).WithArguments("agent:v1").Should(ConsistOf(old))

		w.ledger.Start()
		w.settle()
		w.complete(runs...)
	})

	It("harms no pod for an invalid template, even where it may take one away first", func() {
		old := w.deploy(2, noSurge)
		w.change(image("agent:v2"), func(s *spec) {
			s.Template.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "absent", MountPath: "/data"}}
		})
		Eventually(w.conditions).Should(beStalled(v1alpha1.ReasonInvalidTemplate, "volumeMounts[0].name", `"absent"`))
		Expect(w.serving()).To(ConsistOf(old))

		Expect(api.Delete(ctx, w.pod(old[0]))).To(Succeed())
		Eventually(w.serving).WithArguments("agent:v1").Should(And(HaveLen(2), Not(ContainElement(old[0]))))
		Expect(w.conditions()).To(beStalled(v1alpha1.ReasonInvalidTemplate))
	})

	It("waits, without stalling, for a ServiceAccount that is yet to be created", func() {
		old := w.deploy(1, noSurge)
		w.change(func(s *spec) { s.Template.Spec.ServiceAccountName = "later" })
		Eventually(w.conditions).Should(beWaiting(v1alpha1.ReasonPodsRefused, `"later" not found`))
		Expect(w.serving()).To(ConsistOf(old))

		Expect(api.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: w.key.Namespace, Name: "later"}})).To(Succeed())
		Expect(w.settle()).NotTo(ContainElements(old))
	})

	It("keeps ten revisions, and the stable one however old", func() {
		w.deploy(1)
		stable := w.status().StableRevision
		for i := range 12 {
			w.change(paused(true), image(fmt.Sprint("agent:draft", i)))
			Eventually(w.conditions).ShouldNot(BeEmpty())
		}
		Eventually(w.revisions).Should(And(HaveLen(11), ContainElement(HaveField("Name", HaveSuffix(stable)))))
	})
})

func (w *world) revisions() []appsv1.ControllerRevision {
	GinkgoHelper()
	list := &appsv1.ControllerRevisionList{}
	Expect(api.List(ctx, list, client.InNamespace(w.key.Namespace))).To(Succeed())
	return list.Items
}
