package integration

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

func gauge(s *spec) { s.Drain.InFlight = &v1alpha1.Gauge{Port: 8080, Metric: gaugeName} }

var _ = Describe("Mode", func() {
	var w *world
	BeforeEach(func() { w = newWorld() })

	It("Finish cuts no run, holds only Drained, and keeps autoscalers from a pod while it is busy", func() {
		const safeToEvict, doNotDisrupt = "cluster-autoscaler.kubernetes.io/safe-to-evict", "karpenter.sh/do-not-disrupt"
		unshielded := And(HaveKeyWithValue(safeToEvict, "true"), Not(HaveKey(doNotDisrupt)))
		annotations := func(pod string) map[string]string { return w.pod(pod).Annotations }
		old := w.deploy(1, mode(v1alpha1.Finish))
		Expect(annotations(old[0])).To(unshielded)
		w.start(old[0], "long")
		Eventually(annotations).WithArguments(old[0]).Should(And(HaveKeyWithValue(safeToEvict, "false"), HaveKeyWithValue(doNotDisrupt, "true")))

		w.change(image("agent:v2"))
		Eventually(w.conditions).Should(And(beReady(),
			haveCondition(v1alpha1.ConditionDrained, metav1.ConditionFalse, v1alpha1.ReasonPodsDraining, old[0])))
		Consistently(w.pod).WithArguments(old[0]).Should(HaveField("DeletionTimestamp", BeNil()))
		w.complete("long")
		Expect(w.path("long")).To(Equal(old))
		Expect(annotations(w.settle()[0])).To(unshielded)
	})

	It("Finish names an overdue pod, which an operator can force", func() {
		old := w.deploy(1, mode(v1alpha1.Finish), func(s *spec) { s.Profile.RunDuration = v1alpha1.RunDuration{P99: "200ms"} })
		w.start(old[0], "endless")
		w.change(replicas(0))
		Eventually(w.conditions).Should(haveCondition(v1alpha1.ConditionDrained, metav1.ConditionFalse, v1alpha1.ReasonDrainOverdue,
			"force-drain "+old[0]))

		force := []byte(`{"metadata":{"annotations":{"agentdrain.dev/force-drain":"true"}}}`)
		Expect(api.Patch(ctx, w.pod(old[0]), client.RawPatch(types.MergePatchType, force))).To(Succeed())
		w.settle()
		Expect(w.status()).To(And(
			HaveField("Runs", &v1alpha1.RunCounts{Failed: 1}), HaveField("Drains", ConsistOf(HaveField("Orphaned", int64(1))))))
	})

	It("Finish waits for a gauge to read zero, and reports a hook that would not", func() {
		old := w.deploy(1, mode(v1alpha1.Finish), gauge)
		busy := w.node.pod(old[0])
		busy.gauge.Store(2)
		w.change(func(s *spec) {
			s.Template.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 1}}}
		})
		Eventually(w.status).Should(HaveField("Draining", ConsistOf(HaveField("Runs", HaveValue(BeEquivalentTo(2))))))
		Expect(w.conditions()).To(haveCondition(v1alpha1.ConditionBudgetFits, metav1.ConditionFalse, v1alpha1.ReasonPreStopClash))
		Expect(w.pod(old[0]).DeletionTimestamp).To(BeNil())

		busy.gauge.Store(0)
		Expect(w.settle()).NotTo(ContainElements(old))
	})

	It("Signal leaves a drain record, and rolls out with no ledger at all", func() {
		first := w.deploy(1, mode(v1alpha1.Signal))
		Expect(w.pod(first[0]).Spec.InitContainers).To(BeEmpty())
		w.change(image("agent:v2"))
		w.settle()
		Expect(w.status().Drains).To(ConsistOf(And(HaveField("Pod", first[0]), HaveField("Reason", "Rollout"))))

		w.ledger.Stop()
		w.change(image("agent:v3"))
		Expect(w.settle()).To(ConsistOf(w.serving("agent:v3")))
	})
})
