package integration

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// rendering holds objects by "kind namespace/name".
type rendering map[string]map[string]any

func render(input, tool string, args ...string) (rendering, error) {
	command := exec.CommandContext(ctx, "../../hack/with", append([]string{tool, "--", tool}, args...)...) //nolint:gosec // The specs' own arguments.
	var complaints strings.Builder
	command.Stdin, command.Stderr = strings.NewReader(input), &complaints
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, &complaints)
	}
	objects := rendering{}
	for _, object := range decode(bytes.NewReader(out)) {
		key := object.GetKind() + " " + object.GetNamespace() + "/" + object.GetName()
		Expect(objects[key]).To(BeNil(), "%s is there twice", key)
		objects[key] = object.Object
	}
	return objects, nil
}

func chart(values string, args ...string) (rendering, error) {
	return render(values, "helm", append([]string{"template", "../../charts/agentdrain", "-n", operatorNamespace, "-f", "-"}, args...)...)
}

func typed[T any](object map[string]any) (value T) {
	GinkgoHelper()
	Expect(object).NotTo(BeEmpty())
	Expect(runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object, &value, true)).To(Succeed())
	return value
}

var _ = Describe("The chart", func() {
	DescribeTable("agrees with the installer", func(values string, overlays ...string) {
		want := rendering{}
		for _, overlay := range overlays {
			for key, object := range must(render("", "kustomize", "build", "../../config/"+overlay)) {
				if object["kind"] == "RoleBinding" {
					object["metadata"].(map[string]any)["labels"] = map[string]any{"app.kubernetes.io/part-of": "agentdrain"}
				}
				want[key] = object
			}
		}
		delete(want, "Namespace /"+operatorNamespace)
		Expect(chart(values)).To(BeComparableTo(want))
	},
		Entry("by default", "", "default"),
		Entry("on Postgres", "postgres: {enabled: true}", "postgres"),
		Entry("for chosen namespaces", "namespaces: [team-a, team-b]", "namespaces"),
		Entry("with monitoring", "monitoring: {serviceMonitor: true, prometheusRule: true, dashboard: true}", "default", "monitoring"),
	)

	It("applies its values", func() {
		objects := must(chart(`
image: {repository: example.com/agentdrain, tag: v1}
imagePullSecrets: [{name: login}]
namespaces: [agentdrain-system]
storage: {size: 1Ti, className: fast}
networkPolicy: {enabled: false}
monitoring: {prometheusRule: true, labels: {release: mine}}
controller: {softMemoryLimit: 1GiB, nodeSelector: {pool: system}}
ledger:
  resources: {limits: {memory: 2Gi}}
  tolerations: [{operator: Exists}]
  podLabels: {team: a, app.kubernetes.io/name: other}
  podAnnotations: {note: b}
`))
		controller := typed[appsv1.Deployment](objects["Deployment agentdrain-system/agentdrain-controller"]).Spec.Template
		ledger := typed[appsv1.Deployment](objects["Deployment agentdrain-system/agentdrain-ledger"]).Spec.Template
		Expect([]corev1.PodSpec{controller.Spec, ledger.Spec}).To(HaveEach(And(
			HaveField("Containers", HaveExactElements(HaveField("Image", "example.com/agentdrain:v1"))),
			HaveField("ImagePullSecrets", HaveExactElements(HaveField("Name", "login"))))))
		Expect(controller.Spec.NodeSelector).To(HaveKeyWithValue("pool", "system"))
		Expect(controller.Spec.Containers[0].Env).To(ContainElement(corev1.EnvVar{Name: "GOMEMLIMIT", Value: "1GiB"}))
		Expect(ledger.Spec.NodeSelector).To(BeEmpty())
		Expect(ledger.Spec.Tolerations).To(HaveLen(1))
		Expect(ledger.Spec.Containers[0].Resources.Limits.Memory().String()).To(Equal("2Gi"))
		Expect(ledger.Labels).To(Equal(map[string]string{"team": "a", "app.kubernetes.io/name": "agentdrain-ledger"}))
		Expect(ledger.Annotations).To(HaveKeyWithValue("note", "b"))
		claim := typed[corev1.PersistentVolumeClaim](objects["PersistentVolumeClaim agentdrain-system/agentdrain-ledger"]).Spec
		Expect(claim.Resources.Requests.Storage().String()).To(Equal("1Ti"))
		Expect(claim.StorageClassName).To(HaveValue(Equal("fast")))
		Expect(objects).To(HaveKey("RoleBinding agentdrain-system/agentdrain-controller-workloads"))
		Expect(objects).To(HaveKeyWithValue(HavePrefix("PrometheusRule"), HaveKeyWithValue("metadata", HaveKeyWithValue("labels", HaveKeyWithValue("release", "mine")))))
		Expect(objects).NotTo(HaveKey(MatchRegexp("^(NetworkPolicy|ServiceMonitor)")))
	})

	DescribeTable("refuses", func(values, namespace, cause string) {
		Expect(chart(values, "-n", namespace)).Error().To(MatchError(ContainSubstring(cause)))
	},
		Entry("a misspelt value", "postgres: {enable: true}", operatorNamespace, "enable"),
		Entry("another namespace", "", "default", "--namespace agentdrain-system"),
	)
})
