package integration

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

var _ = Describe("The kustomize component", func() {
	It("makes of an AgentWorkload what plain kustomize makes of a Deployment, and still does so of a Deployment", func() {
		plain := must(render("", "kustomize", "build", "testdata/kustomize/plain"))
		want := typed[appsv1.Deployment](plain["Deployment /prod-twin"]).Spec
		Expect(want.Template.Spec.Containers).To(ConsistOf(HaveField("Name", "proxy"), And(
			HaveField("Image", "agent:v2"), HaveField("Env", HaveLen(3)), HaveField("Ports", HaveLen(3)),
			HaveField("EnvFrom", HaveExactElements(HaveField("ConfigMapRef.Name", HavePrefix("prod-settings-")))))))

		objects := must(render("", "kustomize", "build", "testdata/kustomize/taught"))
		Expect(typed[appsv1.Deployment](objects["Deployment /prod-twin"]).Spec).To(BeComparableTo(want))
		workload := typed[v1alpha1.AgentWorkload](objects["AgentWorkload /prod-agent"])
		Expect(workload.Spec.Template).To(BeComparableTo(want.Template))
		Expect(workload.Spec.Replicas).To(HaveValue(BeEquivalentTo(5)))
		scaler := typed[autoscalingv2.HorizontalPodAutoscaler](objects["HorizontalPodAutoscaler /prod-agent"])
		Expect(scaler.Spec.ScaleTargetRef.Name).To(Equal(workload.Name))
	})
})
