package integration

import (
	"bytes"
	"net/http"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

// install applies an overlay of config/, with name in place of "agentdrain" in the names of its
// objects, so that it shares no rights with another. It returns the Deployments by their part.
func install(overlay, name string) map[string]*appsv1.Deployment {
	GinkgoHelper()
	build := exec.CommandContext(ctx, "../../hack/with", "kustomize", "--", "kustomize", "build", "../../config/"+overlay) //nolint:gosec // The specs name the overlays.
	build.Stderr = GinkgoWriter
	renamed := bytes.ReplaceAll(must(build.Output()), []byte("agentdrain-"), []byte(name+"-"))
	deployments := map[string]*appsv1.Deployment{}
	for _, object := range decode(bytes.NewReader(renamed)) {
		if object.GetKind() == "CustomResourceDefinition" {
			continue
		}
		if namespace := object.GetNamespace(); namespace != "" && namespace != name+"-system" {
			createNamespace(metav1.ObjectMeta{Name: namespace})
		}
		Expect(api.Create(ctx, object, client.FieldValidation(metav1.FieldValidationStrict))).To(Succeed())
		if object.GetKind() == "Deployment" {
			deployment := &appsv1.Deployment{}
			Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, deployment)).To(Succeed())
			deployments[strings.TrimPrefix(object.GetName(), name+"-")] = deployment
		}
	}
	return deployments
}

// neighbour is another namespace with the same ledger and controller.
func (w *world) neighbour(namespace string) *world {
	other := &world{witness: newWitness(), key: client.ObjectKey{Namespace: namespace, Name: w.key.Name}, ledger: w.ledger}
	other.node = startNode(namespace, other.witness)
	return other
}

var _ = Describe("An install", func() {
	DescribeTable("has pods that meet restricted Pod Security", func(overlay string) {
		deployments := install(overlay, overlay+"-install")
		Expect(deployments).To(HaveLen(2))
		for _, deployment := range deployments {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: deployment.Namespace, Name: "probe"}, Spec: deployment.Spec.Template.Spec}
			admit := func() error { return api.Create(ctx, pod.DeepCopy(), client.DryRunAll) }
			Eventually(admit).Should(Succeed())
			pod.Spec.Containers[0].SecurityContext = nil
			Expect(admit()).To(MatchError(ContainSubstring(`violates PodSecurity "restricted`)))
		}
	}, Entry("on SQLite", "default"), Entry("on Postgres", "postgres"))

	It("for chosen namespaces serves them with only its own rights, and ignores the others", func() {
		outside := newWorld()
		stranger := outside.deploy(1)[0]
		outside.start(stranger, "r")
		outside.stopController()
		outside.change(replicas(2))

		deployment := install("namespaces", "chosen")["controller"]
		pod := deployment.Spec.Template.Spec
		chosen := strings.Split(strings.TrimPrefix(pod.Containers[0].Args[0], "--namespaces="), ",")
		Expect(chosen).To(HaveLen(2))
		identity := as(deployment.Namespace, pod.ServiceAccountName)
		limited := must(client.New(identity, client.Options{Scheme: api.Scheme()}))
		for _, namespace := range chosen {
			Eventually(limited.List).WithArguments(ctx, &corev1.PodList{}, client.InNamespace(namespace)).Should(Succeed())
		}
		for _, list := range []client.ObjectList{&corev1.PodList{}, &v1alpha1.AgentWorkloadList{}} {
			Expect(limited.List(ctx, list)).To(Satisfy(apierrors.IsForbidden))
			Expect(limited.List(ctx, list, client.InNamespace(outside.key.Namespace))).To(Satisfy(apierrors.IsForbidden))
		}

		By("naming one more namespace, which does not exist")
		refused := gbytes.NewBuffer()
		outside.startControllerAs(noteRefusals(identity, refused, "/namespaces/absent/"), append(chosen, "absent")...)
		for _, namespace := range chosen {
			w := outside.neighbour(namespace)
			ids := w.load(2, w.deploy(1)...)
			w.change(image("agent:v2"))
			Expect(w.settle()).To(Equal(w.serving("agent:v2")))
			w.complete(ids...)
			Eventually(w.events).WithArguments("PodDraining").ShouldNot(BeEmpty())
		}

		Expect(string(refused.Contents())).To(BeEmpty())
		Expect(outside.serving()).To(HaveExactElements(stranger))
		outside.complete("r")
		Expect(outside.path("r")).To(HaveExactElements(stranger))
	})
})

func noteRefusals(identity *rest.Config, paths *gbytes.Buffer, except string) *rest.Config {
	return intercepted(identity, func(next http.RoundTripper, r *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		if err == nil && response.StatusCode == http.StatusForbidden && !strings.Contains(r.URL.Path, except) {
			_, _ = paths.Write([]byte(r.Method + " " + r.URL.Path + "\n"))
		}
		return response, err
	})
}
