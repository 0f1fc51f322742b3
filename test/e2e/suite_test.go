//go:build e2e

// Package e2e tests the installed operator on a cluster with real kubelets. Run it with `make e2e`.
//
// Specs run in parallel, each in a sandbox of its own. One that touches a node or the operator is
// Serial, and leaves both as it found them.
package e2e

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

var (
	cluster *testcluster.Cluster
	sandbox *testcluster.Sandbox
)

func TestE2E(t *testing.T) {
	RegisterFailHandler(Fail)
	logf.SetLogger(GinkgoLogr)
	SetDefaultEventuallyTimeout(testcluster.Patience)
	SetDefaultEventuallyPollingInterval(testcluster.PollInterval)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "e2e")
}

var _ = SynchronizedBeforeSuite(func(ctx context.Context) {
	cluster := must(testcluster.Connect())
	Expect(cluster.Install(ctx)).To(Succeed())

	By("applying the installer again, which changes no Deployment")
	generations := []string{"-n", testcluster.OperatorNamespace, "get", "deployments", "-o", "jsonpath={.items[*].metadata.generation}"}
	before := must(cluster.Kubectl(ctx, generations...))
	must(cluster.Kubectl(ctx, "apply", "-f", cluster.Path("dist/install.yaml")))
	Expect(cluster.Kubectl(ctx, generations...)).To(Equal(before))

	awaitGarbageCollector(ctx, cluster)
}, func() {
	cluster = must(testcluster.Connect())
})

// awaitGarbageCollector waits until deleting a workload deletes what it owns.
// The collector looks for new kinds of resource only every 30 s.
func awaitGarbageCollector(ctx context.Context, cluster *testcluster.Cluster) {
	box := must(cluster.NewSandbox(ctx, "collected"))
	owner := must(box.Workload(testcluster.Replicas(0)))
	Expect(box.Create(ctx, owner)).To(Succeed())
	owned := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: box.Namespace, Name: "owned"}}
	Expect(controllerutil.SetOwnerReference(owner, owned, box.Scheme())).To(Succeed())
	Expect(box.Create(ctx, owned)).To(Succeed())
	Expect(box.Delete(ctx, owner)).To(Succeed())
	By("waiting for the garbage collector", func() {
		Eventually(ctx, func() error { return box.Get(ctx, client.ObjectKeyFromObject(owned), owned) }).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})
	Expect(box.Close(ctx)).To(Succeed())
}

var _ = BeforeEach(func(ctx context.Context) {
	sandbox = must(cluster.NewSandbox(ctx, "e2e"))
	DeferCleanup(sandbox.Close)
})

var _ = JustAfterEach(func(ctx context.Context) {
	if CurrentSpecReport().Failed() && sandbox != nil {
		report, err := sandbox.Report(ctx)
		GinkgoWriter.Printf("The witness saw %+v (error: %v)\n", report, err)
		GinkgoWriter.Print(cluster.Diagnose(ctx, sandbox.Namespace), cluster.Diagnose(ctx, testcluster.OperatorNamespace))
	}
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// deploy creates the sample workload with the given changes, and waits until it serves.
func deploy(ctx context.Context, changes ...testcluster.Change) (*v1alpha1.AgentWorkload, []corev1.Pod) {
	GinkgoHelper()
	return deployFrom(ctx, testcluster.Sample, changes...)
}

func deployFrom(ctx context.Context, manifest string, changes ...testcluster.Change) (*v1alpha1.AgentWorkload, []corev1.Pod) {
	GinkgoHelper()
	workload := must(sandbox.WorkloadFrom(manifest, changes...))
	Expect(sandbox.Create(ctx, workload)).To(Succeed())
	return workload, settle(ctx, workload)
}

// settle waits until a workload is Ready and only its replicas are left, and returns them.
func settle(ctx context.Context, workload *v1alpha1.AgentWorkload, gone ...corev1.Pod) []corev1.Pod {
	GinkgoHelper()
	pods := must(sandbox.AwaitPods(ctx, int(*workload.Spec.Replicas), gone...))
	awaitCondition(ctx, workload, v1alpha1.ConditionReady, metav1.ConditionTrue)
	return pods
}

// awaitCondition refreshes workload until the controller has seen its latest spec and set the condition so.
func awaitCondition(ctx context.Context, workload *v1alpha1.AgentWorkload, kind string, status metav1.ConditionStatus) metav1.Condition {
	GinkgoHelper()
	Eventually(ctx, statusOf(workload)).Should(HaveField("Conditions", ContainElement(And(HaveField("Type", kind), HaveField("Status", status)))))
	return *meta.FindStatusCondition(workload.Status.Conditions, kind)
}

// statusOf is for Eventually. It refreshes workload, and accepts no status from before its latest spec.
func statusOf(workload *v1alpha1.AgentWorkload) func(Gomega, context.Context) v1alpha1.AgentWorkloadStatus {
	return func(g Gomega, ctx context.Context) v1alpha1.AgentWorkloadStatus {
		g.Expect(sandbox.Get(ctx, client.ObjectKeyFromObject(workload), workload)).To(Succeed())
		g.Expect(workload.Status.ObservedGeneration).To(Equal(workload.Generation))
		return workload.Status
	}
}

// startRuns starts runs on each pod, and returns their IDs once all are past their first checkpoint.
func startRuns(ctx context.Context, each int, pods ...corev1.Pod) []string {
	GinkgoHelper()
	ids := must(sandbox.StartRuns(ctx, each, pods...))
	must(sandbox.AwaitSteps(ctx, 2))
	return ids
}
