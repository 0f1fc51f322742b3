package integration

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/testbed"
)

// recreateNamespace does the namespace controller's work too, since envtest runs none.
func (w *world) recreateNamespace() {
	GinkgoHelper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.key.Namespace}}
	Expect(api.Delete(ctx, namespace)).To(Succeed())
	for _, kind := range []client.Object{&v1alpha1.AgentWorkload{}, &corev1.Pod{}, &appsv1.ControllerRevision{}} {
		Expect(api.DeleteAllOf(ctx, kind, client.InNamespace(namespace.Name))).To(Succeed())
	}
	Eventually(w.pods).Should(BeEmpty())
	Expect(api.DeleteAllOf(ctx, &corev1.ServiceAccount{}, client.InNamespace(namespace.Name))).To(Succeed())
	Expect(api.Get(ctx, client.ObjectKeyFromObject(namespace), namespace)).To(Succeed())
	namespace.Spec.Finalizers = nil
	must(clientset.CoreV1().Namespaces().Finalize(ctx, namespace, metav1.UpdateOptions{}))
	Eventually(func() error {
		return api.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace.Name}})
	}).Should(Succeed())
	Eventually(func() error {
		return api.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "default"}})
	}).Should(Succeed())
}

var _ = Describe("A sidecar's proof", func() {
	It("outlasts a restart of the ledger while the API server is down", func() {
		w := newWorld()
		pod := w.deploy(1)[0]
		token := w.operatorToken()
		w.start(pod, "r")

		w.stopController()
		w.apiDown.Store(true)
		w.ledger.Stop()
		before := w.checkpoints("r")
		w.ledger.Start()

		Eventually(w.checkpoints).WithArguments("r").Should(BeNumerically(">", before+2))
		status, _ := w.call(token, "GET list", "")
		Expect(status).To(BeNumerically(">=", http.StatusInternalServerError), "a token that needs a review")
		w.complete("r")
		Expect(w.path("r")).To(HaveExactElements(pod))
	})
})

var _ = Describe("A namespace that is deleted and created again", func() {
	var w *world
	BeforeEach(func() {
		w = newWorld()
		w.deploy(0)
		w.mustCall(w.operatorToken(), "POST submit?run=old&handler="+stepsHandler, "the last tenant's")
		w.recreateNamespace()
	})

	It("does not see the old runs, until an administrator adopts them", func() {
		agent := w.node.pod(w.deploy(1)[0]).agent
		token := w.operatorToken()
		Expect(w.mustCall(token, "GET list", "")).To(MatchJSON(`{"runs": []}`))
		status, _ := w.call(token, "GET read?run=old&part=input", "")
		Expect(status).To(Equal(http.StatusNotFound))
		Expect(agent.Describe(ctx, "old")).Error().To(MatchError(agentdrain.ErrNotFound))
		Expect(w.path("old")).To(BeEmpty())

		Expect(w.mustCall(adminToken(operatorNamespace, "agentdrain-admin"), "POST adopt", "")).To(ContainSubstring(`"runs":1`))
		w.complete("old")
	})

	It("does not see the old runs before it has a workload either", func() {
		status, reply := w.call(w.operatorToken(), "GET read?run=old&part=input", "")
		Expect(status).To(Equal(http.StatusNotFound), reply)
	})
})

var _ = Describe("Run data", func() {
	// Its length is a multiple of three, so data that starts with it also starts with its base64.
	const mark = "CONFIDENTIAL"
	marked := func(part string) []byte { return []byte(mark + " " + part) }
	secretive := func(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
		if run.ID == "fails" {
			return nil, errors.New(string(marked("error")))
		}
		if run.Signal != nil {
			return append(marked("result of "), run.Signal.Payload...), nil
		}
		_, err := run.Effect(ctx, "send", func(context.Context, string) ([]byte, error) { return marked("receipt"), nil })
		if err := errors.Join(err, run.Emit(ctx, marked("event")), run.Checkpoint(ctx, marked("state"))); err != nil {
			return nil, err
		}
		return nil, run.Park(ctx, marked("draft"), "approval", 0)
	}

	It("appears in no log, Event, status or metric", func() {
		logs := gbytes.NewBuffer()
		testbed.CaptureLogs(GinkgoT(), logs)
		w := newWorld()
		w.extra["secretive"] = secretive
		w.deploy(1)
		token := w.operatorToken()
		await := func(id, state string) {
			GinkgoHelper()
			Eventually(w.mustCall).WithArguments(token, "GET show?run="+id, "").Should(ContainSubstring(`"state":%q`, state))
		}
		for id, state := range map[string]string{"fails": "Failed", "succeeds": "Parked"} {
			w.mustCall(token, "POST submit?handler=secretive&run="+id, string(marked("input")))
			await(id, state)
		}
		w.mustCall(token, "POST submit?run=moves&handler="+stepsHandler, string(marked("input")))
		Eventually(w.checkpoints).WithArguments("moves").Should(BeNumerically(">", 0))

		By("a rollout, a restart of the ledger, a refused call and an emergency stop")
		w.change(image("agent:v2"))
		w.settle()
		scraped := w.ledger.Scrape()
		w.ledger.Stop()
		w.ledger.Start()
		w.mustCall(token, "POST signal?run=succeeds&name=approval", string(marked("signal")))
		await("succeeds", "Succeeded")
		status, _ := w.call(token, "POST resolve?run=fails&outcome=done", string(marked("receipt")))
		Expect(status).To(BeNumerically(">=", http.StatusBadRequest))
		w.mustCall(token, "POST stop?all", "")
		Eventually(w.status).Should(HaveField("Runs", Equal(&v1alpha1.RunCounts{Succeeded: 1, Failed: 1, Held: 1})))
		Expect(w.mustCall(token, "GET read?run=succeeds&part=result", "")).To(Equal(mark + " result of " + mark + " signal"))

		events := &eventsv1.EventList{}
		Expect(api.List(ctx, events, client.InNamespace(w.key.Namespace))).To(Succeed())
		scraped += w.ledger.Scrape()
		for _, name := range []string{"secretive", "succeeds", "approval", w.pods()[0].Name} {
			Expect(scraped).NotTo(ContainSubstring(name))
		}
		// The SDK writes a handler's error to the agent's own log, which is captured here with the operator's.
		beforeFailure, afterFailure, logged := strings.Cut(string(logs.Contents()), `msg="agentdrain: a handler failed" run=fails error="`+mark+` error"`)
		Expect(logged).To(BeTrue())
		published := scraped + beforeFailure + afterFailure + string(must(json.Marshal([]any{events, w.workload(), w.pods(), must(metrics.Registry.Gather())})))
		for _, sign := range []string{"part=controller", "The ledger is active", "A phase is over", "PodDrained", "controller_runtime_reconcile_total", "agentdrain_workload_condition", "agentdrain_runs{"} {
			Expect(strings.Contains(published, sign)).To(BeTrue(), "nothing that was gathered says %q", sign)
		}
		for _, form := range []string{mark, base64.StdEncoding.EncodeToString([]byte(mark)), fmt.Sprintf("%x", mark), strings.Trim(fmt.Sprintf("%d", []byte(mark)), "[]")} {
			Expect(published).NotTo(ContainSubstring(form))
		}
	})
})
