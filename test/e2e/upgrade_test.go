//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/test/testcluster"
	"github.com/agentdrain/agentdrain/test/upgrade"
)

// upgradeSite is how the steps of test/upgrade reach a workload on the cluster.
type upgradeSite struct {
	ctx      context.Context
	workload *v1alpha1.AgentWorkload
	pod      corev1.Pod
	admin    func(method, verb string) *rest.Request
}

func (s *upgradeSite) Admin(method, verb string, query url.Values, body string) (status int, reply []byte) {
	request := s.admin(method, verb).Body([]byte(body))
	for name := range query {
		request.Param(name, query.Get(name))
	}
	reply, _ = request.Do(s.ctx).StatusCode(&status).Raw()
	return status, reply
}

func (s *upgradeSite) Follow(id string) (stream io.ReadCloser) {
	// The sidecar may still be looking for a ledger that has just started.
	Eventually(s.ctx, func() (err error) {
		stream, err = sandbox.Request(s.pod, http.MethodGet, "/v1/runs/"+id+"/events").SetHeader("Agentdrain-Protocol", "1").Stream(s.ctx)
		return err
	}).Should(Succeed())
	return stream
}

func (s *upgradeSite) SetStepTimeout(timeout time.Duration, resume string) {
	s.edit(func(s *spec) {
		s.Runs.StepTimeout, s.Runs.Resume, s.Runs.MaxCrashes = "", v1alpha1.ResumePolicy(resume), 1
		if timeout > 0 {
			s.Runs.StepTimeout = v1alpha1.Duration(timeout.String())
		}
	})
}

// edit returns when the controller has seen the change.
func (s *upgradeSite) edit(change testcluster.Change) {
	Expect(sandbox.Edit(s.ctx, s.workload, change)).To(Succeed())
	Eventually(s.ctx, statusOf(s.workload)).Should(HaveField("Runs", Not(BeNil())))
}

// view is for Eventually.
func (s *upgradeSite) view() (view run.View, err error) {
	body, err := s.admin(http.MethodGet, "view").DoRaw(s.ctx)
	if err == nil {
		err = json.Unmarshal(body, &view)
	}
	return view, err
}

func (s *upgradeSite) rollOut(draining func()) {
	old := s.pod
	Expect(sandbox.Redeploy(s.ctx, s.workload)).To(Succeed())
	Eventually(s.ctx, s.view).Should(HaveField("Pods", ContainElement(And(HaveField("Name", old.Name), HaveField("Phase", run.Draining)))))
	draining()
	s.pod = must(sandbox.AwaitPods(s.ctx, 1, old))[0]
	Eventually(s.ctx, statusOf(s.workload)).Should(HaveField("Drains", ContainElement(And(HaveField("Pod", old.Name), HaveField("Reason", "Rollout")))))
}

// expectUndisturbed checks that the pod is still the only one, and that none of its containers has restarted.
func (s *upgradeSite) expectUndisturbed(sidecarTag string) {
	GinkgoHelper()
	Expect(sandbox.AwaitPods(s.ctx, 1)).To(ConsistOf(And(
		HaveField("UID", s.pod.UID), haveRestarted("ContainerStatuses", 0), haveRestarted("InitContainerStatuses", 0),
		HaveField("Spec.InitContainers", ConsistOf(HaveField("Image", "agentdrain.local/agentdrain:"+sidecarTag))))))
}

// serveToPods serves a handler from the spec's process, and returns its URL.
func serveToPods(ctx context.Context, handler http.Handler) string {
	listener := must(new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(ownAddress(ctx), "0")))
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	DeferCleanup(server.Close)
	return "http://" + listener.Addr().String()
}

var _ = Describe("The released operator", Serial, func() {
	It("is upgraded under runs in every state, restarts no agent, and loses and repeats nothing", func(ctx context.Context) {
		source := strings.TrimSpace(string(must(exec.CommandContext(ctx, cluster.Path("hack/released")).Output()))) //nolint:gosec // Our own script.
		release := must(filepath.Rel(cluster.Path("."), source))

		By("installing the release on a new volume, since it cannot read today's schema")
		DeferCleanup(func(ctx context.Context) {
			keepingOff(ctx, testcluster.SpareNode, func() { install(ctx, "dist/install.yaml") })
		})
		operator(ctx, "delete", controller, ledger, "--cascade=foreground")
		// The release keeps no record of which database is the cluster's.
		operator(ctx, "delete", "pvc/agentdrain-ledger", "configmap/agentdrain-database", "--ignore-not-found")
		keepingOff(ctx, testcluster.SpareNode, func() { install(ctx, filepath.Join(release, "dist/install.yaml")) })

		By("putting runs in every state")
		destination := upgrade.NewDestination()
		workload, pods := deployFrom(ctx, filepath.Join(release, testcluster.Sample), one, testcluster.Image("agentdrain.local/scripted-agent:released"),
			testcluster.Env("LISTEN", ":8080"), testcluster.Env("DESTINATION", serveToPods(ctx, destination)), lease("2m"),
			// A step lasts until the spec lets it end.
			func(s *spec) { s.Profile.LongestStep, s.Drain.FinishWindow, s.Drain.Propagation = "30m", "0s", "1s" })
		site := &upgradeSite{ctx: ctx, workload: workload, pod: pods[0], admin: adminAPI(ctx, workload)}
		scenario := &upgrade.Scenario{Gomega: Default, Site: site, Destination: destination}
		scenario.Populate(site.rollOut)
		before, revision := scenario.Read(), workload.Status.TargetRevision

		By("applying today's installer")
		scenario.StartRestless()
		releasedLedger := kubectl(ctx, "-n", testcluster.OperatorNamespace, "get", "pods", "-l", "app.kubernetes.io/name=agentdrain-ledger", "-o", "name")
		keepingOff(ctx, testcluster.SpareNode, func() {
			kubectl(ctx, "apply", "-f", cluster.Path("dist/install.yaml"))
			operator(ctx, "wait", "--for=delete", strings.TrimSpace(releasedLedger), "--timeout", testcluster.Patience.String())
			scenario.Open(upgrade.Outage)
			awaitOperator(ctx)
		})
		Eventually(ctx, site.view).ShouldNot(BeZero())
		site.edit(func(s *spec) { s.Runs.Retention = "48h" })
		Expect(workload.Status.TargetRevision).To(Equal(revision), "today's controller must start no rollout")
		scenario.ExpectKept(before)
		scenario.ExpectRetriesHarmless()
		scenario.Pass(upgrade.Upgraded)
		site.expectUndisturbed("released")

		By("rolling out from the released sidecar to today's")
		scenario.HandOff(upgrade.Rollout, site.rollOut)
		scenario.Finish()
		site.expectUndisturbed("dev")
		settle(ctx, workload)
	})
})
