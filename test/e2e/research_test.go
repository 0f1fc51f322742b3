//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

// standInReport is what test/cmd/stand-in saw.
type standInReport struct {
	Conversations       [][]string
	Deliveries          []string
	Connections, Resets int
	Received, Shown     []string
	Ended               bool
}

type researchResult struct {
	Answer, Receipt string
	Sent            bool
}

// standInTokens is the stand-in's replies to conversations of these lengths.
func standInTokens(lengths ...int) (tokens []string) {
	for _, length := range lengths {
		for i := range 20 {
			tokens = append(tokens, fmt.Sprintf("%d.%d ", length, i))
		}
	}
	return tokens
}

// postAsOperator calls the runs API as an operator would.
func postAsOperator(ctx context.Context, workload *v1alpha1.AgentWorkload, verb string, parameters map[string]string, body string) {
	GinkgoHelper()
	request := adminAPI(ctx, workload)(http.MethodPost, verb).Body([]byte(body))
	for name, value := range parameters {
		request.Param(name, value)
	}
	answer, err := request.DoRaw(ctx)
	Expect(err).NotTo(HaveOccurred(), "%s", answer)
}

var _ = Describe("The research agent", func() {
	const id, question, plenty = "first", "Why is the sky blue?", 1000
	var (
		tokens = standInTokens(2, 4, 6)
		answer = strings.Join(standInTokens(6), "")

		workload     *v1alpha1.AgentWorkload
		outside      *testcluster.Sandbox
		pod, standIn corev1.Pod
		seen         func(context.Context) (standInReport, error)
	)
	allow := func(ctx context.Context, n int, what string) {
		GinkgoHelper()
		must(outside.Request(standIn, http.MethodPost, "/allow/"+what).Param("n", strconv.Itoa(n)).DoRaw(ctx))
	}
	ask := func(ctx context.Context, id, question string) {
		GinkgoHelper()
		must(sandbox.Request(pod, http.MethodPost, "/runs/"+id).Param("thread", "sky").Body([]byte(question)).DoRaw(ctx))
	}
	order := func(ctx context.Context, id, verb string) {
		GinkgoHelper()
		must(sandbox.Request(pod, http.MethodPost, "/runs/"+id+"/"+verb).DoRaw(ctx))
	}
	expectRefusal := func(ctx context.Context, verb string, status int) {
		GinkgoHelper()
		_, err := sandbox.Request(pod, http.MethodPost, "/runs/"+id+"/"+verb).DoRaw(ctx)
		Expect(err).To(HaveField("ErrStatus.Code", BeEquivalentTo(status)))
	}
	awaitState := func(ctx context.Context, id string, state agentdrain.State) agentdrain.Info {
		GinkgoHelper()
		Eventually(ctx, describeRun(pod, id)).Should(HaveField("State", state))
		return must(describeRun(pod, id)(ctx))
	}
	kill := func(ctx context.Context) {
		GinkgoHelper()
		Expect(cluster.Signal(ctx, pod, testcluster.AgentContainer, "KILL")).To(Succeed())
		Eventually(ctx, current(pod)).Should(haveRestarted("ContainerStatuses", 1))
	}
	expectOneDelivery := func(ctx context.Context, receipt string) standInReport {
		GinkgoHelper()
		awaitState(ctx, id, agentdrain.Succeeded)
		Expect(getJSON[researchResult](sandbox, pod, "/runs/"+id+"/result")(ctx)).
			To(Equal(researchResult{Answer: answer, Sent: true, Receipt: receipt}))
		Eventually(ctx, seen).Should(HaveField("Ended", true))
		report := must(seen(ctx))
		Expect(report.Deliveries).To(Equal([]string{answer}))
		Expect(report.Shown).To(Equal(tokens))
		return report
	}

	BeforeEach(func(ctx context.Context) {
		workload = must(sandbox.WorkloadFrom("examples/research-agent/workload.yaml", one))
		outside, standIn = startOutsider(ctx, workload.Spec.Template.Spec.Containers[0].Image, "/stand-in", expose(ctx, workload))
		seen = getJSON[standInReport](outside, standIn, "/seen")
		url := fmt.Sprintf("http://%s:%d", standIn.Status.PodIP, testcluster.AgentPort)
		Expect(sandbox.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: workload.Name}, StringData: map[string]string{
			"OPENAI_BASE_URL": url + "/v1", "OPENAI_API_KEY": "stand-in", "OPENAI_MODEL": "any", "WEBHOOK_URL": url + "/webhook",
		}})).To(Succeed())
		Expect(sandbox.Create(ctx, workload)).To(Succeed())
		pod = settle(ctx, workload)[0]
		Eventually(ctx, seen).Should(BeZero())

		By("following a run to the middle of its first call to the model")
		ask(ctx, id, question)
		must(outside.Request(standIn, http.MethodPost, "/follow/"+id).DoRaw(ctx))
		allow(ctx, 10, "tokens")
		Eventually(ctx, seen).Should(HaveField("Received", Equal(tokens[:10])))
	})

	It("streams each token once through a rollout, and waits for approval on no pod", func(ctx context.Context) {
		Expect(sandbox.Redeploy(ctx, workload)).To(Succeed())
		Eventually(ctx, statusOf(workload)).Should(HaveField("Draining", ConsistOf(HaveField("Runs", HaveValue(BeEquivalentTo(1))))))
		allow(ctx, 20, "tokens")
		// The workload is not Ready until the new pod has checkpointed the run, which needs more tokens.
		pod = must(sandbox.AwaitPods(ctx, 1, pod))[0]
		allow(ctx, plenty, "tokens")
		Expect(awaitState(ctx, id, agentdrain.Parked)).To(And(counted("Handoffs", 1), counted("Repeated", 0)))
		Eventually(ctx, seen).Should(And(HaveField("Received", Equal(tokens)), HaveField("Connections", BeNumerically(">", 1))))

		By("rolling out, and scaling to zero, while it is parked")
		Expect(sandbox.Edit(ctx, workload, testcluster.Env("REVISION", "3"), func(s *spec) { s.Drain.Propagation = "1s" })).To(Succeed())
		settle(ctx, workload, pod)
		Expect(sandbox.Edit(ctx, workload, testcluster.Replicas(0))).To(Succeed())
		must(sandbox.AwaitPods(ctx, 0))
		Eventually(ctx, statusOf(workload)).Should(HaveField("Runs", Equal(&v1alpha1.RunCounts{Parked: 1})))
		Expect(sandbox.Edit(ctx, workload, one)).To(Succeed())
		pod = settle(ctx, workload)[0]
		Expect(seen(ctx)).To(HaveField("Deliveries", BeEmpty()))

		By("giving an answer that it cannot use")
		postAsOperator(ctx, workload, "answer", map[string]string{"run": id, "key": "approval"}, "perhaps")
		Eventually(ctx, describeRun(pod, id)).Should(And(HaveField("State", agentdrain.Parked), HaveField("Questions", ConsistOf(
			And(HaveField("Payload", HaveSuffix(answer)), HaveField("Rejected", "answer yes or no"))))))

		By("approving twice, and then rejecting")
		order(ctx, id, "approve")
		order(ctx, id, "approve")
		expectRefusal(ctx, "reject", http.StatusConflict)
		allow(ctx, plenty, "replies")
		Expect(expectOneDelivery(ctx, "received")).
			To(And(HaveField("Received", Equal(tokens)), counted("Resets", 0), HaveField("Conversations", HaveLen(3))))
	})

	It("resets the stream to its last checkpoint when killed, and then takes the thread's next turn", func(ctx context.Context) {
		ask(ctx, "second", "And at dusk?")
		allow(ctx, 20, "tokens")
		Eventually(ctx, seen).Should(HaveField("Received", Equal(tokens[:30])))
		kill(ctx)
		// It has yet to ask, so there is nothing to approve.
		expectRefusal(ctx, "approve", http.StatusNotFound)
		allow(ctx, plenty, "tokens")
		awaitState(ctx, id, agentdrain.Parked)
		order(ctx, id, "approve")
		allow(ctx, plenty, "replies")
		Expect(expectOneDelivery(ctx, "received")).To(And(counted("Resets", 1), HaveField("Received", HaveLen(len(tokens)+10))))

		awaitState(ctx, "second", agentdrain.Parked)
		order(ctx, "second", "cancel")
		awaitState(ctx, "second", agentdrain.Cancelled)
		report := must(seen(ctx))
		Expect(report.Conversations).To(HaveLen(4 + 3))
		Expect(report.Conversations[4][:3]).To(Equal([]string{question, answer, "And at dusk?"}))
		Expect(report.Deliveries).To(HaveLen(1))
	})

	It("is Held when killed between a call and its receipt, until an operator resolves it", func(ctx context.Context) {
		allow(ctx, plenty, "tokens")
		awaitState(ctx, id, agentdrain.Parked)
		order(ctx, id, "approve")
		Eventually(ctx, seen).Should(HaveField("Deliveries", HaveLen(1)))
		kill(ctx)
		allow(ctx, plenty, "replies")
		Expect(awaitState(ctx, id, agentdrain.Held).UnknownEffects).To(ConsistOf("send"))
		Expect(awaitCondition(ctx, workload, v1alpha1.ConditionRunsHealthy, metav1.ConditionFalse).Message).To(ContainSubstring(strconv.Quote(id)))
		Expect(seen(ctx)).To(HaveField("Deliveries", HaveLen(1)))

		postAsOperator(ctx, workload, "resolve", map[string]string{"run": id, "key": "send", "outcome": "done"}, "found in the channel")
		Expect(expectOneDelivery(ctx, "found in the channel")).To(And(counted("Resets", 1), HaveField("Received", Equal(tokens))))
		awaitCondition(ctx, workload, v1alpha1.ConditionRunsHealthy, metav1.ConditionTrue)

		By("asking outside any thread")
		must(sandbox.Request(pod, http.MethodPost, "/runs/alone").Body([]byte("And grass?")).DoRaw(ctx))
		awaitState(ctx, "alone", agentdrain.Parked)
		Expect(seen(ctx)).To(HaveField("Conversations", ContainElement(HaveExactElements("And grass?", Not(BeEmpty())))))
		order(ctx, "alone", "reject")
		Expect(getJSON[researchResult](sandbox, pod, "/runs/alone/result")(ctx)).To(HaveField("Sent", false))
		Expect(seen(ctx)).To(HaveField("Deliveries", HaveLen(1)))
	})
})
