//go:build e2e

package e2e

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

// shortenGraceAtAdmission gives each new pod of the sandbox this many seconds, through a real webhook.
func shortenGraceAtAdmission(ctx context.Context, seconds string) {
	GinkgoHelper()
	const name, port = "webhook", 8443
	// The API server calls the webhook's pod by a Service, since the certificate is made before the pod has an address.
	certificate, key, err := cert.GenerateSelfSignedCertKey(name+"."+sandbox.Namespace+".svc", nil, nil)
	Expect(err).NotTo(HaveOccurred())
	_, server := startOutsider(ctx, testcluster.QuirkyAgentImage, "/grace-webhook", seconds, string(certificate), string(key))
	Expect(sandbox.Create(ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: port}}},
	})).To(Succeed())
	Expect(sandbox.Create(ctx, &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: name, Labels: map[string]string{discoveryv1.LabelServiceName: name}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{server.Status.PodIP}}},
		Ports:       []discoveryv1.EndpointPort{{Name: new(""), Port: new(int32(port))}},
	})).To(Succeed())
	webhook := &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: sandbox.Namespace},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name: "grace.test.agentdrain.dev",
			ClientConfig: admissionv1.WebhookClientConfig{
				CABundle: certificate, Service: &admissionv1.ServiceReference{Namespace: sandbox.Namespace, Name: name, Port: new(int32(port))},
			},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
			NamespaceSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: sandbox.Namespace}},
			SideEffects:             new(admissionv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}
	Expect(cluster.Create(ctx, webhook)).To(Succeed())
	DeferCleanup(func(ctx context.Context) error { return cluster.Delete(ctx, webhook) })
	Eventually(ctx, func(g Gomega) string {
		trial := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "trial"}, Spec: must(sandbox.Workload()).Spec.Template.Spec}
		g.Expect(sandbox.Create(ctx, trial, client.DryRunAll)).To(Succeed())
		return fmt.Sprint(*trial.Spec.TerminationGracePeriodSeconds)
	}).Should(Equal(seconds))
}

var _ = Describe("A short grace period", func() {
	// With the whole grace period, these runs would stay for a finish window of 30s.
	short := func(s *spec) { s.Profile.RunDuration = v1alpha1.RunDuration{P99: "1m"} }

	It("goes to checkpoints when a pod is deleted with 6 seconds", func(ctx context.Context) {
		workload, pods := deploy(ctx, two, testcluster.Lingering(20), short, roomy)
		startRuns(ctx, 5, pods[0])
		must(sandbox.Kubectl(ctx, "delete", "pod", pods[0].Name, "--grace-period", "6", "--wait=false"))
		Expect(recordOf(ctx, workload, pods[0])).To(counted("HandedOff", 5))
		Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(HaveField("Hosts", HaveLen(2))))
	})

	It("from admission shows in the status, and goes to checkpoints", func(ctx context.Context) {
		shortenGraceAtAdmission(ctx, "8")
		workload, pods := deploy(ctx, two, testcluster.Lingering(20), short, roomy)
		Expect(awaitCondition(ctx, workload, v1alpha1.ConditionBudgetFits, metav1.ConditionFalse).Message).
			To(And(ContainSubstring("allows 8s"), ContainSubstring("admission")))
		startRuns(ctx, 5, pods[0])
		Expect(sandbox.Evict(ctx, pods[0])).To(Succeed())
		Expect(recordOf(ctx, workload, pods[0])).To(counted("HandedOff", 5))
		Expect(expectNothingRepeated(ctx).Runs).To(HaveEach(HaveField("Hosts", HaveLen(2))))
	})
})
