package integration

import (
	"bytes"
	"net/http"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/ledger"
	"github.com/agentdrain/agentdrain/internal/ledger/binding"
	"github.com/agentdrain/agentdrain/internal/ledger/controllerrpc"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/ledger/store/archive"
	"github.com/agentdrain/agentdrain/internal/ledger/store/sqlite"
	"github.com/agentdrain/agentdrain/test/testbed"
)

// database is somewhere to keep runs, and what a ledger's pod needs to use it.
type database struct {
	open func() (store.Database, error)
	env  []corev1.EnvVar
}

func onSQLite() func() database {
	return func() database {
		path := filepath.Join(GinkgoT().TempDir(), "ledger.db")
		return database{open: func() (store.Database, error) { return sqlite.Open(path) }}
	}
}

func onPostgres() func() database {
	server := testbed.StartPostgres(GinkgoT())
	return func() database {
		return database{open: server.Opener(GinkgoT()), env: []corev1.EnvVar{{Name: binding.PostgresEnv}}}
	}
}

// connect opens a database as a command in the ledger's pod does.
func (d database) connect() archive.Database {
	connected := must(d.open())
	DeferCleanup(connected.Close)
	return connected.(archive.Database)
}

// operatorWorld is a world whose operator has a namespace of its own, with a pod for each ledger.
type operatorWorld struct {
	*world
	ledgerPods map[*testbed.Ledger]*corev1.Pod
}

func newOperatorWorld() *operatorWorld {
	w := &operatorWorld{world: newWorld(), ledgerPods: map[*testbed.Ledger]*corev1.Pod{}}
	w.home = newNamespace()
	for _, file := range []string{"rbac/role", "rbac/controller", "rbac/ledger"} {
		for _, object := range manifests(file) {
			if object.GetKind() == "Role" || object.GetKind() == "RoleBinding" {
				object.SetNamespace(w.home)
				Expect(api.Create(ctx, object)).To(Succeed())
			}
		}
	}
	w.restartController()
	return w
}

// replacePod stops a ledger, and gives it a new pod on a database. The caller starts it.
func (w *operatorWorld) replacePod(l *testbed.Ledger, on database) {
	GinkgoHelper()
	w.deletePod(l)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.home, GenerateName: "ledger-", Labels: map[string]string{"app.kubernetes.io/name": "agentdrain-ledger"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "ledger", Image: "agentdrain:1", Env: on.env}}},
	}
	Expect(api.Create(ctx, pod)).To(Succeed())
	// Earlier specs have left their workloads in this API server, so the ledger is shown only ours.
	config := intercepted(w.ledgerConfig(), func(next http.RoundTripper, r *http.Request) (*http.Response, error) {
		r = r.Clone(r.Context())
		r.URL.Path = strings.Replace(r.URL.Path, "/agentworkloads", "/namespaces/"+w.key.Namespace+"/agentworkloads", 1)
		return next.RoundTrip(r)
	})
	w.ledgerPods[l], l.Open = pod, on.open
	l.Gate = func(opened store.Database) ledger.Gate {
		return must(binding.NewGate(config, binding.Options{Database: opened.(store.Identifiable), Namespace: w.home, Pod: pod.Name, Log: testbed.Log()}))
	}
}

func (w *operatorWorld) deletePod(l *testbed.Ledger) {
	GinkgoHelper()
	l.Stop()
	if pod := w.ledgerPods[l]; pod != nil {
		Expect(api.Delete(ctx, pod)).To(Succeed())
		delete(w.ledgerPods, l)
	}
}

func (w *operatorWorld) serveFrom(on database) {
	GinkgoHelper()
	w.replacePod(w.ledger, on)
	w.ledger.Start()
}

// serveAsReleased runs a ledger that gives its database no identity, and keeps no record.
func (w *operatorWorld) serveAsReleased(on database) {
	GinkgoHelper()
	w.replacePod(w.ledger, on)
	w.ledger.Gate = nil
	w.ledger.Start()
}

// expectRefused starts the ledger on a database, and returns the identity that the status says to accept.
func (w *operatorWorld) expectRefused(on database) (identity string) {
	GinkgoHelper()
	w.replacePod(w.ledger, on)
	w.ledger.StartUnready()
	Eventually(w.refusalOf).WithArguments(w.ledger).Should(ContainSubstring(binding.AcceptAnnotation))
	refusal := w.refusalOf(w.ledger)
	Eventually(w.conditions).Should(And(beStalled(v1alpha1.ReasonWrongDatabase, refusal),
		haveCondition(v1alpha1.ConditionRunsHealthy, metav1.ConditionFalse, v1alpha1.ReasonWrongDatabase)))
	Expect(w.ledger.Ready()).To(BeFalse())
	return identityIn(refusal)
}

// identityIn takes the identity from the command that ends a refusal.
func identityIn(refusal string) string { return refusal[strings.LastIndex(refusal, "=")+1:] }

// secondLedger starts a ledger beside the world's own. No sidecar can reach it.
func (w *operatorWorld) secondLedger(on database) *testbed.Ledger {
	GinkgoHelper()
	second := testbed.StartLedger(GinkgoT(), testbed.LedgerOptions{Reviewer: w.ledger.Reviewer, CertPEM: w.ledger.CertPEM, KeyPEM: w.ledger.KeyPEM})
	w.replacePod(second, on)
	second.StartUnready()
	return second
}

func (w *operatorWorld) record() *corev1.ConfigMap {
	GinkgoHelper()
	record := &corev1.ConfigMap{}
	Expect(client.IgnoreNotFound(api.Get(ctx, client.ObjectKey{Namespace: w.home, Name: controllerrpc.RecordName}, record))).To(Succeed())
	return record
}

func (w *operatorWorld) refusalOf(l *testbed.Ledger) string {
	return w.record().Data[controllerrpc.RefusalPrefix+w.ledgerPods[l].Name]
}

func (w *operatorWorld) accept(identity string) {
	GinkgoHelper()
	patch := `{"metadata": {"annotations": {"` + binding.AcceptAnnotation + `": "` + identity + `"}}}`
	Expect(api.Patch(ctx, w.record(), client.RawPatch("application/merge-patch+json", []byte(patch)))).To(Succeed())
}

// expectProgress waits for a checkpoint that is yet to be made.
func (w *world) expectProgress(id string) {
	GinkgoHelper()
	Eventually(w.checkpoints).WithArguments(id).Should(BeNumerically(">", w.checkpoints(id)+1))
}

var _ = DescribeTableSubtree("A ledger's database", func(startStore func() func() database) {
	var (
		w           *operatorWorld
		newDatabase func() database
		own         database
	)
	BeforeEach(func() {
		newDatabase = startStore()
		w, own = newOperatorWorld(), newDatabase()
	})

	It("is refused if it is empty or another's, and the runs wait unfenced for their own", func() {
		foreign := newDatabase()
		w.serveFrom(foreign)
		By("a fresh install, with no workload left of the last")
		w.serveFrom(own)
		pod := w.deploy(1)[0]
		w.start(pod, "r")

		empty := w.expectRefused(newDatabase())
		Expect(w.refusalOf(w.ledger)).To(ContainSubstring("the empty"))
		Expect(w.ledger.Scrape()).To(ContainSubstring("agentdrain_ledger_wrong_database 1"))
		Eventually(w.events).WithArguments(v1alpha1.ReasonWrongDatabase).Should(ContainElement(HaveField("Type", corev1.EventTypeWarning)))
		w.accept(empty + "typo")
		Expect(w.expectRefused(foreign)).NotTo(Equal(empty))

		By("a ledger that is only down is no longer said to refuse")
		w.deletePod(w.ledger)
		Eventually(w.conditions).Should(haveCondition(v1alpha1.ConditionRunsHealthy, metav1.ConditionUnknown, v1alpha1.ReasonLedgerUnreachable))

		w.serveFrom(own)
		Expect(w.ledger.Scrape()).To(ContainSubstring("agentdrain_ledger_wrong_database 0"))
		Expect(w.record().Data).NotTo(HaveKey(HavePrefix(controllerrpc.RefusalPrefix)))
		Expect(w.settle()).To(HaveExactElements(pod))
		w.complete("r")
		Expect(w.path("r")).To(HaveExactElements(pod))
	})

	It("is replaced when an administrator accepts the new one, and the old one is then refused", func() {
		w.serveFrom(own)
		pod := w.deploy(1)[0]
		w.start(pod, "lost")
		w.accept(w.expectRefused(newDatabase()))
		Eventually(w.status).Should(And(HaveField("Conditions", beReady()), HaveField("Runs", Equal(&v1alpha1.RunCounts{}))))
		Expect(w.record().Annotations).To(BeEmpty())
		Eventually(w.node.anyAgent).ShouldNot(BeNil())
		w.start(pod, "new")
		w.expectRefused(own)
	})

	It("is replaced by a restore, though not by one that fails", func() {
		w.serveFrom(own)
		w.start(w.deploy(1)[0], "r")
		var file bytes.Buffer
		Expect(archive.Backup(ctx, own.connect(), &file)).To(Equal(1))
		replacement := newDatabase()
		w.expectRefused(replacement)

		_, _, err := archive.Restore(ctx, bytes.NewReader(file.Bytes()[:file.Len()-10]), replacement.connect())
		Expect(err).To(MatchError(archive.ErrDamaged))
		w.expectRefused(replacement)

		Expect(archive.Restore(ctx, &file, replacement.connect())).Error().NotTo(HaveOccurred())
		Eventually(w.conditions).Should(haveCondition(v1alpha1.ConditionRunsHealthy, metav1.ConditionFalse, v1alpha1.ReasonRunsHeld, "Restored"))
	})

	It("is recorded in an upgrade, and an empty one is refused even then", func() {
		w.serveAsReleased(own)
		pod := w.deploy(1)[0]
		w.start(pod, "r")
		w.expectRefused(newDatabase())
		w.serveFrom(own)
		w.expectProgress("r")

		By("a record that is deleted is written again")
		before := w.record()
		Expect(api.Delete(ctx, before)).To(Succeed())
		Eventually(w.record).Should(HaveField("Data", Equal(before.Data)))
		w.complete("r")
	})

	It("needs no API server when a container restarts, but does in a new pod", func() {
		By("a first install, whose workload was applied along with it")
		w.ledger.Stop()
		w.create(replicas(1))
		Eventually(w.conditions).Should(beWaiting(v1alpha1.ReasonLedgerUnreachable))
		w.serveFrom(own)
		w.start(w.settle()[0], "r")

		w.apiDown.Store(true)
		w.ledger.Stop()
		w.ledger.Start()
		w.expectProgress("r")

		w.replacePod(w.ledger, own)
		w.ledger.StartUnready()
		Consistently(w.ledger.Ready).Should(BeFalse())
		w.apiDown.Store(false)
		w.complete("r")
	})
}, Entry("on SQLite", onSQLite), Entry("on Postgres", onPostgres))

var _ = Describe("A ledger on Postgres", func() {
	var (
		w           *operatorWorld
		newDatabase func() database
	)
	BeforeEach(func() { newDatabase, w = onPostgres(), newOperatorWorld() })

	DescribeTable("never serves beside one on SQLite, even if it is accepted", func(serve func(*operatorWorld, database)) {
		serve(w, onSQLite()())
		w.start(w.deploy(1)[0], "r")
		second := w.secondLedger(newDatabase())
		Eventually(w.refusalOf).WithArguments(second).Should(ContainSubstring("empty Postgres database"))
		w.accept(identityIn(w.refusalOf(second)))
		Eventually(w.refusalOf).WithArguments(second).Should(ContainSubstring("pod %s may be serving another, on SQLite", w.ledgerPods[w.ledger].Name))
		Eventually(func() []corev1.Event {
			return must(clientset.CoreV1().Events(w.home).List(ctx, metav1.ListOptions{})).Items
		}).Should(HaveExactElements(HaveField("Reason", v1alpha1.ReasonWrongDatabase), HaveField("Reason", v1alpha1.ReasonWrongDatabase)))
		Expect(second.Ready()).To(BeFalse())
		Expect(w.conditions()).To(beReady())
		w.complete("r")

		w.deletePod(w.ledger)
		Eventually(second.Ready).Should(BeTrue())
	}, Entry("of this release", (*operatorWorld).serveFrom), Entry("of one that keeps no record", (*operatorWorld).serveAsReleased))

	It("takes over from SQLite after a move", func() {
		from, to := onSQLite()(), newDatabase()
		w.serveFrom(from)
		pod := w.deploy(1)[0]
		w.start(pod, "r")
		Expect(archive.Move(ctx, from.connect().(*sqlite.Database), to.connect())).To(Equal(1))
		w.serveFrom(to)
		w.expectProgress("r")
		w.complete("r")
		Expect(w.path("r")).To(HaveExactElements(pod))
	})

	It("fails over while the API server is down", func() {
		own := newDatabase()
		w.serveFrom(own)
		w.deploy(1)
		standby := w.secondLedger(own)
		Eventually(standby.Ready).Should(BeTrue())
		w.apiDown.Store(true)
		w.ledger.Stop()
		Eventually(standby.Server.Active).Should(BeTrue())
	})

	It("stops serving once the cluster has taken another database", func() {
		w.serveFrom(newDatabase())
		w.deploy(1)
		// No kubelet marks the first ledger's pod as Ready, which is also so on a node that is cut off.
		second := w.secondLedger(newDatabase())
		Eventually(w.refusalOf).WithArguments(second).ShouldNot(BeEmpty())
		w.accept(identityIn(w.refusalOf(second)))
		Eventually(second.Ready).Should(BeTrue())
		Eventually(w.ledger.Server.Active).Should(BeFalse())

		By("not even a restart with the API server down brings it back")
		w.apiDown.Store(true)
		w.ledger.Stop()
		w.ledger.StartUnready()
		Consistently(w.ledger.Ready).Should(BeFalse())
	})
})
