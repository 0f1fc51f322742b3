//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	inprocess "github.com/agentdrain/agentdrain/test/testbed"
	"github.com/agentdrain/agentdrain/test/testcluster"
)

// ownAddress is where pods reach the spec's process.
func ownAddress(ctx context.Context) string {
	GinkgoHelper()
	node := kubectl(ctx, "get", "node", testcluster.StableNode, "-o", `jsonpath={.status.addresses[?(@.type=="InternalIP")].address}`)
	// This sends nothing. It finds our address on the nodes' network.
	route := must(new(net.Dialer).DialContext(ctx, "udp", net.JoinHostPort(node, "9")))
	defer route.Close()
	return route.LocalAddr().(*net.UDPAddr).IP.String()
}

// startPostgres starts a server beside the spec, and returns the connection string for pods.
func startPostgres(ctx context.Context) string {
	GinkgoHelper()
	host := ownAddress(ctx)
	rules := filepath.Join(GinkgoT().TempDir(), "pg_hba.conf")
	Expect(os.WriteFile(rules, []byte("host all all all trust\n"), 0o600)).To(Succeed())
	server := inprocess.StartPostgres(GinkgoT(), "listen_addresses=127.0.0.1,"+host, "hba_file="+rules)
	return strings.Replace(server.NewDatabase(GinkgoT()), server.Line.Address(), strings.Replace(server.Line.Target(), "127.0.0.1", host, 1), 1)
}

// deleteWorkloads lets the operator change its database, which it refuses to do under a workload.
func deleteWorkloads(ctx context.Context) {
	GinkgoHelper()
	kubectl(ctx, "delete", "agentworkloads", "--all", "--all-namespaces")
}

// reinstall stops the operator first, since a ledger does not serve beside one of another database.
func reinstall(ctx context.Context, installer string) {
	GinkgoHelper()
	operator(ctx, "delete", controller, ledger, "--cascade=foreground")
	install(ctx, installer)
}

func install(ctx context.Context, installer string) {
	GinkgoHelper()
	kubectl(ctx, "apply", "-f", cluster.Path(installer))
	awaitOperator(ctx)
}

func awaitOperator(ctx context.Context) {
	GinkgoHelper()
	operator(ctx, "rollout", "status", controller, ledger, "--timeout", testcluster.Patience.String())
}

// activeLedger waits for a ledger to become active after a moment, and says how long after.
func activeLedger(ctx context.Context, after time.Time) (active corev1.Pod, took time.Duration) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega) time.Duration {
		var pods corev1.PodList
		g.Expect(cluster.List(ctx, &pods, client.InNamespace(testcluster.OperatorNamespace),
			client.MatchingLabels{"app.kubernetes.io/name": "agentdrain-ledger"})).To(Succeed())
		for _, pod := range pods.Items {
			// A container that is restarting has no log.
			log, _ := cluster.Kubectl(ctx, "-n", pod.Namespace, "logs", pod.Name)
			for line := range strings.Lines(log) {
				var entry struct {
					Time time.Time `json:"time"`
					Msg  string    `json:"msg"`
				}
				if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "The ledger is active" && entry.Time.Sub(after) > took {
					active, took = pod, entry.Time.Sub(after)
				}
			}
		}
		return took
	}).Should(BeNumerically(">", 0))
	return active, took
}

var _ = Describe("The install on Postgres", Serial, func() {
	It("repeats no step and moves no run when the active ledger is killed, and the next is frozen", func(ctx context.Context) {
		installed := time.Now()
		operator(ctx, "create", "secret", "generic", "agentdrain-postgres", "--from-literal", "uri="+startPostgres(ctx))
		DeferCleanup(func(ctx context.Context) {
			deleteWorkloads(ctx)
			keepingOff(ctx, testcluster.SpareNode, func() { reinstall(ctx, "dist/install.yaml") })
			operator(ctx, "delete", "secret/agentdrain-postgres", "pdb/agentdrain-ledger", "pdb/agentdrain-controller")
		})
		deleteWorkloads(ctx)
		reinstall(ctx, "dist/install-postgres.yaml")
		workload, pods := deploy(ctx, two, testcluster.Lingering(8), roomy)

		strike := func(victim corev1.Pod, signal string) corev1.Pod {
			GinkgoHelper()
			sandbox.ForgetRuns()
			ids := startRuns(ctx, 5, pods...)
			struck := time.Now()
			Expect(cluster.Signal(ctx, victim, "ledger", signal)).To(Succeed())
			Expect(must(sandbox.Report(ctx)).Completed).To(BeZero(), "the runs must be in flight")
			successor, took := activeLedger(ctx, struck)
			report := expectNothingRepeated(ctx)
			Expect(report.Runs).To(HaveEach(HaveField("Hosts", HaveLen(1))))
			for _, id := range ids {
				Eventually(ctx, describeRun(pods[0], id)).Should(And(HaveField("State", BeEquivalentTo("Succeeded")), counted("Epoch", 1)))
			}
			AddReportEntry("SIG"+signal, fmt.Sprintf("takeover in %.2f s, worst stall %.2f s", took.Seconds(), report.WorstStall.Seconds()))
			return successor
		}
		first, _ := activeLedger(ctx, installed)
		second := strike(first, "KILL")
		operator(ctx, "wait", "--for=jsonpath={.status.containerStatuses[0].restartCount}=1", "pod/"+first.Name)
		operator(ctx, "rollout", "status", ledger)
		Expect(strike(second, "STOP").Name).NotTo(Equal(second.Name))
		Expect(cluster.Signal(ctx, second, "ledger", "CONT")).To(Succeed())

		By("deleting the leading controller too")
		holder := kubectl(ctx, "-n", testcluster.OperatorNamespace, "get", "lease/agentdrain-controller", "-o", "jsonpath={.spec.holderIdentity}")
		leader, _, _ := strings.Cut(holder, "_")
		operator(ctx, "delete", "pod", leader)

		Expect(sandbox.Edit(ctx, workload, func(s *spec) { s.Runs.Retention = "48h" })).To(Succeed())
		Eventually(ctx, statusOf(workload)).Should(HaveField("Runs", Equal(&v1alpha1.RunCounts{Succeeded: 20})))
		Expect(testcluster.Names(settle(ctx, workload))).To(Equal(testcluster.Names(pods)))
	})
})
