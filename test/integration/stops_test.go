package integration

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

var _ = Describe("A pod that stops", func() {
	var w *world
	BeforeEach(func() { w = newWorld() })

	It("is an idle one, when /scale goes down", func() {
		pods := w.deploy(4)
		runs := append(w.load(3, pods[1]), w.load(7, pods[3])...)

		workload := w.workload()
		scale, err := clientset.RESTClient().Get().
			AbsPath("/apis/agentdrain.dev/v1alpha1/namespaces", workload.Namespace, "agentworkloads", workload.Name, "scale").DoRaw(ctx)
		Expect(err).NotTo(HaveOccurred())
		var read autoscalingv1.Scale
		Expect(json.Unmarshal(scale, &read)).To(Succeed())
		Expect(read.Status.Replicas).To(BeEquivalentTo(4))
		Expect(clientset.CoreV1().Pods(workload.Namespace).List(ctx, metav1.ListOptions{LabelSelector: read.Status.Selector})).
			To(HaveField("Items", HaveLen(4)))
		Expect(api.SubResource("scale").Patch(ctx, workload, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":2}}`)),
			client.WithSubResourceBody(&autoscalingv1.Scale{}))).To(Succeed())

		Expect(w.settle()).To(ConsistOf(pods[1], pods[3]))
		Expect(w.status().Drains).To(And(HaveLen(2), HaveEach(And(HaveField("Reason", "ScaleDown"), HaveField("Admitted", BeZero())))))
		w.complete(runs...)
	})

	It("leaves its runs to wait at zero replicas, and they go on at scale-up", func() {
		runs := w.load(2, w.deploy(2)...)
		w.change(replicas(0))
		Expect(w.settle()).To(BeEmpty())
		Expect(w.pods()).To(BeEmpty())
		Expect(w.status().Runs).To(Equal(&v1alpha1.RunCounts{Pending: 4}))

		w.change(replicas(1))
		w.complete(runs...)
	})

	It("hands off by its hooks alone, with the controller down", func() {
		pods := w.deploy(2)
		runs := w.load(2, pods[0])
		w.stopController()
		Expect(api.Delete(ctx, w.pod(pods[0]))).To(Succeed())
		Eventually(w.pods).Should(HaveLen(1))
		w.complete(runs...)

		w.startController()
		Eventually(w.status).Should(HaveField("Drains", ConsistOf(And(HaveField("Reason", "Terminated"), HaveField("HandedOff", int64(2))))))
		Eventually(w.serving).Should(HaveLen(2))
	})

	DescribeTable("with no warning is replaced, and its run goes on from the last checkpoint",
		func(reason string, strike func(*nodePod)) {
			pods := w.deploy(1, func(s *spec) { s.Runs.Lease = "1h" })
			w.start(pods[0], "victim")
			w.withhold("victim")
			lost := w.node.pod(pods[0])
			lost.partition()
			strike(lost)
			Eventually(w.path).WithArguments("victim").Should(HaveLen(2))
			Eventually(w.status).Should(HaveField("Drains", ConsistOf(And(HaveField("Reason", reason), HaveField("Orphaned", int64(1))))))
			Expect(w.events("PodDrained")).To(ConsistOf(HaveField("Type", corev1.EventTypeWarning)))

			Eventually(w.repeated).Should(ConsistOf("victim"))
			w.finish()
			w.release("victim")
			Expect(w.result("victim")).To(Equal("done"))
		},
		Entry("force-deleted", "PodGone", func(p *nodePod) {
			// The controller must not see the pod terminating, only gone.
			w.stopController()
			Expect(api.Delete(ctx, p.object.DeepCopy(), client.GracePeriodSeconds(0))).To(Succeed())
			w.startController()
		}),
		Entry("failed", "PodFailed", func(p *nodePod) { p.setStatus(ctx, corev1.PodStatus{Phase: corev1.PodFailed}) }),
	)

	It("can write nothing once it is fenced, and is no longer counted", func() {
		zombie := newZombie()
		w.extra["zombie"] = zombie.handle
		pods := w.deploy(1, func(s *spec) { s.Runs.Lease = "2s" })
		lost := w.node.pod(pods[0])
		writes := []string{"checkpoint", "succeed", "fail"}
		for _, id := range writes {
			zombie.started.Add(1)
			Expect(lost.agent.Start(ctx, id, "zombie", nil)).Error().NotTo(HaveOccurred())
		}
		zombie.started.Wait()

		By("writing into the partition, so that every write arrives after the fencing")
		lost.partition()
		close(zombie.write)
		Eventually(w.status).Should(HaveField("Drains", ConsistOf(And(HaveField("Reason", "LeaseExpired"), HaveField("Orphaned", int64(3))))))
		successor := w.node.pod(w.settle()[0]).agent
		Expect(w.pod(pods[0]).DeletionTimestamp).NotTo(BeNil())

		lost.sidecar.Uplink.Thaw()
		Eventually(zombie.checkpointed).Should(Receive(MatchError(agentdrain.ErrFenced)))
		Expect(lost.agent.Start(ctx, "another", "zombie", nil)).Error().To(MatchError(agentdrain.ErrRefused))
		for _, id := range writes {
			Eventually(successor.Describe).WithArguments(ctx, id).Should(And(
				HaveField("State", agentdrain.Running), HaveField("Epoch", int64(2)), HaveField("Checkpoints", BeZero())))
		}
		close(zombie.finish)
		for _, id := range writes {
			Expect(w.result(id)).To(Equal("the successor's"))
		}
	})
})

// zombie is a handler whose first owner makes the write that the run is named for.
type zombie struct {
	started       sync.WaitGroup
	write, finish chan struct{}
	checkpointed  chan error
}

func newZombie() *zombie {
	return &zombie{write: make(chan struct{}), finish: make(chan struct{}), checkpointed: make(chan error, 1)}
}

func (z *zombie) handle(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
	if run.Epoch > 1 {
		select {
		case <-z.finish:
		case <-ctx.Done():
		}
		return []byte("the successor's"), ctx.Err()
	}
	z.started.Done()
	<-z.write
	switch run.ID {
	case "checkpoint":
		z.checkpointed <- run.Checkpoint(context.WithoutCancel(ctx), []byte("stale"))
	case "fail":
		return nil, errors.New("stale")
	}
	return []byte("stale"), nil
}
