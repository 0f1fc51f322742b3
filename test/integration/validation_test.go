package integration

import (
	"encoding/json"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller"
	"github.com/agentdrain/agentdrain/test/statusrules"
)

// tryApply merges YAML into a valid workload, and creates that by dry run.
func tryApply(change string) error {
	GinkgoHelper()
	valid := statusrules.Workload()
	valid.Namespace = metav1.NamespaceDefault
	valid.SetGroupVersionKind(v1alpha1.WorkloadKind)
	base, err := json.Marshal(valid)
	Expect(err).NotTo(HaveOccurred())
	patch, err := yaml.YAMLToJSON([]byte(change))
	Expect(err).NotTo(HaveOccurred())
	merged, err := jsonpatch.MergePatch(base, patch)
	Expect(err).NotTo(HaveOccurred())
	object := &unstructured.Unstructured{}
	Expect(object.UnmarshalJSON(merged)).To(Succeed())
	return api.Create(ctx, object, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
}

var _ = Describe("The resource", func() {
	DescribeTable("refuses, naming the field",
		func(spec, field, advice string) {
			Expect(tryApply("spec: " + spec)).To(MatchError(And(ContainSubstring(field+":"), ContainSubstring(advice))))
		},
		EntryDescription("%[1]s"),
		Entry(nil, "{profile: {longestStep: soon}}", "spec.profile.longestStep", "such as 45s"),
		Entry(nil, "{profile: {longestStep: 15}}", "spec.profile.longestStep", "must be of type string"),
		Entry(nil, "{profile: {longestStep: 0s}}", "spec.profile.longestStep", "above zero"),
		Entry(nil, "{profile: {longestStep: null}}", "spec.profile.longestStep", "required when drain.mode is Handoff"),
		Entry(nil, "{profile: {cleanup: -4s}}", "spec.profile.cleanup", "must be a duration"),
		Entry(nil, "{profile: {runDuration: {p99: 2d}}}", "spec.profile.runDuration.p99", "units ms, s, m and h"),
		Entry(nil, "{profile: {runDuration: {p99: 999999h999999h999999h}}}", "spec.profile.runDuration.p99", "at most 87600h"),
		Entry(nil, "{profile: {runDuration: {p99: null}}}", "spec.profile.runDuration.p99", "Required"),
		Entry(nil, "{profile: {runDuration: {p50: 21m}}}", "spec.profile.runDuration.p50", "above p99"),
		Entry(nil, "{replicas: -1}", "spec.replicas", "greater than or equal to 0"),
		Entry(nil, "{container: nobody}", "spec.container", "must name one of"),
		Entry(nil, "{drain: {mode: Wait}}", "spec.drain.mode", `"Handoff", "Finish", "Signal"`),
		Entry(nil, "{drain: {maxGracePeriod: 500ms}}", "spec.drain.maxGracePeriod", "at least 1s"),
		Entry(nil, "{drain: {inFlight: {port: 80, metric: jobs}}}", "spec.drain.inFlight", "Finish or Signal"),
		Entry(nil, "{drain: {mode: Finish, inFlight: {port: 80, metric: 'a b'}}}", "spec.drain.inFlight.metric", "should match"),
		Entry(nil, "{drain: {mode: Signal, notify: {port: 80, path: /stop}}}", "spec.drain.notify", "needs the sidecar"),
		Entry(nil, "{drain: {mode: Signal, timeout: 1m}}", "spec.drain.timeout", "set finishWindow"),
		Entry(nil, "{rollout: {maxSurge: 0}}", "spec.rollout.maxUnavailable", "when maxSurge is 0"),
		Entry(nil, "{rollout: {maxSurge: lots}}", "spec.rollout.maxSurge", "percentage"),
		Entry(nil, "{rollout: {maxUnavailable: 101%}}", "spec.rollout.maxUnavailable", "up to 100%"),
		Entry(nil, "{rollout: {maxDraining: 0}}", "spec.rollout.maxDraining", "from 1"),
		Entry(nil, "{runs: {lease: 10ms}}", "spec.runs.lease", "at least 1s"),
		Entry(nil, "{runs: {resume: Maybe}}", "spec.runs.resume", `"Automatic"`),
		Entry(nil, "{template: {spec: null}}", "spec.template.spec.containers", "needs a container"),
		// Stored, any of these would keep the controller from listing workloads.
		Entry(nil, "{rollout: {maxSurge: 99999999999}}", "spec.rollout.maxSurge", "2147483647"),
		Entry(nil, "{template: {spec: {containers: [{name: a, livenessProbe: {tcpSocket: {port: 99999999999}}}]}}}", "tcpSocket.port", "2147483647"),
		Entry(nil, "{template: {spec: {containers: [{name: a, resources: {limits: {cpu: '1e1.5'}}}]}}}", "limits.cpu", "should match"),
	)

	It("refuses a name that cannot label a pod", func() {
		Expect(tryApply("metadata: {name: " + strings.Repeat("a", 64) + "}")).To(MatchError(ContainSubstring("metadata.name must be at most 63")))
	})

	DescribeTable("accepts", func(spec string) { Expect(tryApply("spec: " + spec)).To(Succeed()) },
		EntryDescription("%s"),
		Entry(nil, "{profile: {runDuration: {p50: 1h30m, p99: 1.5h}, longestStep: 2500ms}, drain: {finishWindow: '0'}}"),
		Entry(nil, "{profile: {longestStep: null}, drain: {mode: Finish, inFlight: {port: 80, metric: jobs}, notify: {port: 80, path: /stop}}}"),
		Entry(nil, "{rollout: {maxSurge: 0, maxUnavailable: 50%, maxDraining: 2, maxRejected: 0}, container: agent}"),
		Entry(nil, "{template: {spec: {containers: [{name: a, resources: {limits: {cpu: 2, memory: 1.5Gi}}, livenessProbe: {tcpSocket: {port: http}}}]}}}"),
	)

	It("gets the same defaults from the API server as from Default, and is not ready before it is seen", func() {
		stored := statusrules.Workload()
		stored.Namespace = newNamespace()
		offline := stored.Spec.DeepCopy()
		offline.Default()
		Expect(api.Create(ctx, stored)).To(Succeed())
		Expect(stored.Spec).To(BeComparableTo(*offline))
		Expect(stored.Status.ObservedGeneration).To(BeEquivalentTo(-1))
	})

	It("has a definition that fits plain kubectl apply, and a sample that it accepts", func() {
		Expect(json.Marshal(manifests("crd/bases/agentdrain.dev_agentworkloads")[0])).To(
			WithTransform(func(data []byte) int { return len(data) }, BeNumerically("<", apivalidation.TotalAnnotationSizeLimitB/2)))
		sample := manifests("samples/agentworkload")[0]
		sample.SetNamespace(newNamespace())
		Expect(api.Create(ctx, sample, client.FieldValidation(metav1.FieldValidationStrict))).To(Succeed())
	})
})

var _ = Describe("The certificate authority", func() {
	It("is created once, in the only namespace whose Secrets the controller may touch", func() {
		own, err := client.New(asController, client.Options{})
		Expect(err).NotTo(HaveOccurred())
		_, first, err := controller.EnsureAuthority(ctx, own, operatorNamespace)
		Expect(err).NotTo(HaveOccurred())
		_, second, err := controller.EnsureAuthority(ctx, own, operatorNamespace)
		Expect(err).NotTo(HaveOccurred())
		Expect(second).To(And(Equal(first), HavePrefix("-----BEGIN CERTIFICATE")))

		_, _, err = controller.EnsureAuthority(ctx, own, metav1.NamespaceDefault)
		Expect(err).To(MatchError(ContainSubstring("forbidden")))
	})
})
