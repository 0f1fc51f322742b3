package integration

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
	"github.com/agentdrain/agentdrain/internal/ledger/server/kubeauth"
	"github.com/agentdrain/agentdrain/test/statusrules"
	"github.com/agentdrain/agentdrain/test/testbed"
)

type spec = v1alpha1.AgentWorkloadSpec

// world is one spec's namespace, with its own controller, ledger and node.
type world struct {
	*witness
	key      client.ObjectKey
	ledger   *testbed.Ledger
	node     *node
	operator podspec.Operator
	// writes counts the controller's requests to the API server, other than reads.
	writes         atomic.Int64
	stopController func()
	// apiDown fails the ledger's requests to the API server.
	apiDown atomic.Bool
	// home is the operator's own namespace, in a spec that gives it one.
	home string
}

func newWorld() *world {
	GinkgoHelper()
	namespace := newNamespace()
	w := &world{witness: newWitness(), key: client.ObjectKey{Namespace: namespace, Name: statusrules.Workload().Name}}
	reviewer, err := kubeauth.NewReviewer(w.ledgerConfig())
	Expect(err).NotTo(HaveOccurred())
	w.ledger = testbed.StartLedger(GinkgoT(), testbed.LedgerOptions{Reviewer: reviewer})
	w.operator = podspec.Operator{SidecarImage: "agentdrain:1", Ledger: w.ledger.Pods.Address(), CA: string(w.ledger.CertPEM)}
	w.checkEveryStatus()
	w.node = startNode(namespace, w.witness)
	w.startController()
	DeferCleanup(func() {
		if CurrentSpecReport().Failed() {
			GinkgoWriter.Printf("The last status: %+v\n", w.status())
		}
	})
	return w
}

func (w *world) ledgerConfig() *rest.Config {
	return intercepted(asLedger, func(next http.RoundTripper, r *http.Request) (*http.Response, error) {
		if w.apiDown.Load() {
			return nil, syscall.ECONNREFUSED
		}
		return next.RoundTrip(r)
	})
}

func newNamespace() string {
	GinkgoHelper()
	return createNamespace(metav1.ObjectMeta{GenerateName: "spec-"})
}

func createNamespace(name metav1.ObjectMeta) string {
	GinkgoHelper()
	namespace := &corev1.Namespace{ObjectMeta: name}
	Expect(api.Create(ctx, namespace)).To(Succeed())
	Expect(api.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "default"}})).To(Succeed())
	return namespace.Name
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func intercepted(base *rest.Config, intercept func(http.RoundTripper, *http.Request) (*http.Response, error)) *rest.Config {
	wrapped := rest.CopyConfig(base)
	wrapped.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) { return intercept(next, r) })
	})
	return wrapped
}

func (w *world) startController() {
	GinkgoHelper()
	w.startControllerAs(intercepted(asController, func(next http.RoundTripper, r *http.Request) (*http.Response, error) {
		if r.Method != http.MethodGet {
			w.writes.Add(1)
		}
		return next.RoundTrip(r)
	}), w.key.Namespace)
}

func (w *world) startControllerAs(identity *rest.Config, namespaces ...string) {
	GinkgoHelper()
	options := manager.Options{Metrics: metrics.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)}}
	options.LeaderElectionNamespace = w.home
	if log := testbed.Log(); log.Enabled(ctx, slog.LevelInfo) {
		options.Logger = logr.FromSlogHandler(log.With("part", "controller").Handler())
	}
	mgr, err := controller.NewManager(identity, options, w.ledger.Client, w.operator, namespaces...)
	Expect(err).NotTo(HaveOccurred())
	running, cancel := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- mgr.Start(running) }()
	w.stopController = sync.OnceFunc(func() {
		cancel()
		Expect(<-stopped).To(Succeed())
	})
	DeferCleanup(w.stopController)
}

func (w *world) restartController() {
	w.stopController()
	w.startController()
}

// checkEveryStatus holds each status that the spec causes to the rules of conditions, kstatus and Argo CD's check.
func (w *world) checkEveryStatus() {
	workloads := &unstructured.UnstructuredList{}
	workloads.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("AgentWorkloadList"))
	watch, err := api.Watch(ctx, workloads, client.InNamespace(w.key.Namespace), fromCache)
	Expect(err).NotTo(HaveOccurred())
	broken := make(chan error)
	go func() {
		var first error
		for event := range watch.ResultChan() {
			if seen, ok := event.Object.(*unstructured.Unstructured); ok && first == nil && seen.GetKind() == v1alpha1.WorkloadKind.Kind {
				first = checkStatus(seen)
			}
		}
		broken <- first
	}()
	DeferCleanup(func() {
		watch.Stop()
		Expect(<-broken).To(Succeed())
	})
}

// fromCache starts a watch without waiting for the API server's cache to catch up with etcd.
var fromCache = &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}

// create applies a workload, and does not wait for it.
func (w *world) create(changes ...func(*spec)) {
	GinkgoHelper()
	workload := statusrules.Workload()
	workload.Namespace = w.key.Namespace
	workload.Spec.Drain.Propagation = "50ms"
	for _, change := range changes {
		change(&workload.Spec)
	}
	Expect(api.Create(ctx, workload)).To(Succeed())
}

// deploy applies a workload, and returns its pods once it is Ready.
func (w *world) deploy(n int32, changes ...func(*spec)) []string {
	GinkgoHelper()
	w.create(append(changes, replicas(n))...)
	return w.settle()
}

func (w *world) change(changes ...func(*spec)) {
	GinkgoHelper()
	Expect(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		workload := w.workload()
		for _, change := range changes {
			change(&workload.Spec)
		}
		return api.Update(ctx, workload)
	})).To(Succeed())
}

func replicas(n int32) func(*spec) { return func(s *spec) { s.Replicas = &n } }

func image(name string) func(*spec) {
	return func(s *spec) { s.Template.Spec.Containers[0].Image = name }
}

func mode(m v1alpha1.DrainMode) func(*spec) { return func(s *spec) { s.Drain.Mode = m } }

func paused(is bool) func(*spec) { return func(s *spec) { s.Rollout.Paused = is } }

func (w *world) workload() *v1alpha1.AgentWorkload {
	GinkgoHelper()
	workload := &v1alpha1.AgentWorkload{}
	Expect(api.Get(ctx, w.key, workload)).To(Succeed())
	return workload
}

func (w *world) status() v1alpha1.AgentWorkloadStatus { return w.workload().Status }

// conditions are those of the current generation, or none.
func (w *world) conditions() []metav1.Condition {
	if workload := w.workload(); workload.Status.ObservedGeneration == workload.Generation {
		return workload.Status.Conditions
	}
	return nil
}

func haveCondition(kind string, status metav1.ConditionStatus, reason string, mentions ...string) types.GomegaMatcher {
	fields := []types.GomegaMatcher{HaveField("Type", kind), HaveField("Status", status), HaveField("Reason", reason)}
	for _, text := range mentions {
		fields = append(fields, HaveField("Message", ContainSubstring(text)))
	}
	return ContainElement(And(fields...))
}

func beWaiting(reason string, mentions ...string) types.GomegaMatcher {
	return haveCondition(v1alpha1.ConditionReconciling, metav1.ConditionTrue, reason, mentions...)
}

func beStalled(reason string, mentions ...string) types.GomegaMatcher {
	return haveCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, reason, mentions...)
}

func beReady() types.GomegaMatcher {
	return haveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonUpToDate)
}

// settle waits for Ready and Drained, and returns the pods.
func (w *world) settle() []string {
	GinkgoHelper()
	Eventually(w.conditions).Should(And(beReady(), Satisfy(func(conditions []metav1.Condition) bool {
		return meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionDrained)
	})))
	return w.serving()
}

func (w *world) pods() []corev1.Pod {
	GinkgoHelper()
	list := &corev1.PodList{}
	Expect(api.List(ctx, list, client.InNamespace(w.key.Namespace))).To(Succeed())
	return list.Items
}

func (w *world) pod(name string) *corev1.Pod {
	GinkgoHelper()
	pod := &corev1.Pod{}
	Expect(api.Get(ctx, client.ObjectKey{Namespace: w.key.Namespace, Name: name}, pod)).To(Succeed())
	return pod
}

// tryPod creates a plain pod by dry run, to see whether admission has caught up with a change.
func (w *world) tryPod() error {
	return api.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.key.Namespace, Name: "probe"}, Spec: statusrules.Workload().Spec.Template.Spec,
	}, client.DryRunAll)
}

// serving names the serving pods, of one image if it is given.
func (w *world) serving(image ...string) (names []string) {
	for _, pod := range w.pods() {
		if isServing(&pod) && (len(image) == 0 || image[0] == pod.Spec.Containers[0].Image) {
			names = append(names, pod.Name)
		}
	}
	return names
}

func isServing(pod *corev1.Pod) bool {
	return pod.Labels[v1alpha1.ServingLabel] == "true" && pod.DeletionTimestamp == nil
}

func (w *world) events(reason string) (events []eventsv1.Event) {
	GinkgoHelper()
	list := &eventsv1.EventList{}
	Expect(api.List(ctx, list, client.InNamespace(w.key.Namespace))).To(Succeed())
	for _, event := range list.Items {
		if event.Reason == reason {
			events = append(events, event)
		}
	}
	return events
}

// start begins runs on a pod, and waits for the first checkpoint of each.
func (w *world) start(pod string, ids ...string) {
	GinkgoHelper()
	for _, id := range ids {
		_, err := w.node.pod(pod).agent.Start(ctx, id, stepsHandler, nil)
		Expect(err).NotTo(HaveOccurred())
	}
	for _, id := range ids {
		Eventually(w.checkpoints).WithArguments(id).Should(BeNumerically(">", 0))
	}
}

// load starts n runs on each pod, and returns their IDs.
func (w *world) load(n int, pods ...string) (ids []string) {
	GinkgoHelper()
	var starts sync.WaitGroup
	for _, pod := range pods {
		own := runIDs(pod, n)
		ids = append(ids, own...)
		starts.Go(func() {
			defer GinkgoRecover()
			w.start(pod, own...)
		})
	}
	starts.Wait()
	return ids
}

// complete lets the runs end, and expects each to succeed with no step repeated.
func (w *world) complete(ids ...string) {
	GinkgoHelper()
	w.finish()
	for _, id := range ids {
		Expect(w.result(id)).To(Equal("done"), "run %s", id)
	}
	Expect(w.repeated()).To(BeEmpty())
}

// result asks a ready pod for a run's outcome.
func (w *world) result(id string) (result string) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		agent := w.node.anyAgent()
		g.Expect(agent).NotTo(BeNil())
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		data, err := agent.Result(brief, id)
		g.Expect(err).NotTo(HaveOccurred())
		result = string(data)
	}).Should(Succeed())
	return result
}
