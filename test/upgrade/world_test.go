package upgrade_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/ledger/server"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
	"github.com/agentdrain/agentdrain/test/testbed"
	"github.com/agentdrain/agentdrain/test/upgrade"
)

var workload = run.Ref{Namespace: "test", Name: "agent"}

// world is a site with no Kubernetes. The release's programs are processes, and today's run inside the test.
type world struct {
	*upgrade.Scenario
	t *testing.T
	// release is the directory of the released source.
	release     string
	database    database
	destination string
	// ledger is today's, and is stopped at first. Its addresses lead to whichever ledger runs.
	ledger *testbed.Ledger
	// admin keeps its connection, since a TLS handshake for each call would take most of the test's time.
	admin    *http.Transport
	workload *testbed.Workload
	pod      *pod
	// revisions counts the rollouts.
	revisions int
}

type pod struct {
	uid, loopback          string
	stopSidecar, stopAgent func()
}

// startSidecar starts a sidecar of one version or the other, and returns the address of its loopback protocol.
type startSidecar func(uid string, config podconfig.Config) (loopback string, stop func())

func newWorld(t *testing.T, release string, database database, destination *upgrade.Destination) *world {
	server := httptest.NewServer(destination)
	t.Cleanup(server.Close)
	w := &world{t: t, release: release, database: database, destination: server.URL, revisions: 1}
	w.Scenario = &upgrade.Scenario{Gomega: NewWithT(t), Site: site{w}, Destination: destination}

	// It starts on a database of its own, so that it does not touch the one under test before its time.
	w.ledger = testbed.StartLedger(t, testbed.LedgerOptions{})
	w.ledger.Stop()
	w.ledger.Open, w.ledger.Reviewer = database.open, bareTokens{w.ledger.Reviewer}
	w.admin = &http.Transport{TLSClientConfig: w.ledger.Authority.ControllerTLS()}
	return w
}

func (w *world) startTodaysLedger() {
	w.admin.CloseIdleConnections()
	w.ledger.Start()
	// On Postgres it stands by until the lease of a ledger that was killed has run out.
	w.Eventually(w.ledger.Server.Active).Should(BeTrue())
}

// bareTokens takes a pod's UID for its token, as the released test programs do.
type bareTokens struct{ server.Reviewer }

func (bareTokens) PodOf(_ context.Context, token string) (string, error) { return token, nil }

func (w *world) todaysSidecar(uid string, config podconfig.Config) (string, func()) {
	sidecar := testbed.StartSidecar(w.t, config, uid)
	return sidecar.Loopback.Address(), sidecar.Stop
}

// deploy declares the workload, and starts its first pod.
func (w *world) deploy(start startSidecar) {
	// No step of the test waits for a lease or a cutoff.
	w.workload = w.ledger.NewWorkload(w.t, workload.Name, func(p *run.Policy) { p.Lease = time.Hour })
	w.workload.Settings.SafePoint, w.workload.Settings.PreStop = time.Hour, 2*time.Hour
	w.startPod(start)
}

func (w *world) startPod(start startSidecar) {
	uid, config := w.workload.DeclarePod()
	w.pod = &pod{uid: uid}
	w.pod.loopback, w.pod.stopSidecar = start(uid, config)
	w.pod.stopAgent = w.startProcess("agent", nil, "AGENTDRAIN_ADDRESS="+w.pod.loopback, "DESTINATION="+w.destination)
}

func (w *world) stopPod(p *pod) {
	p.stopAgent()
	p.stopSidecar()
	w.workload.DeclareGone(p.uid)
}

// replaceWith does what the controller does in a rollout.
func (w *world) replaceWith(start startSidecar) upgrade.Replace {
	return func(draining func()) {
		old := w.pod
		w.revisions++
		w.workload.Declare(func(d *run.Declaration) { d.Policy.Target = fmt.Sprint("v", w.revisions) })
		w.startPod(start)
		w.workload.DeclarePodChange(old.uid, func(d *run.PodDeclaration) { d.Drain = run.ReasonRollout })
		draining()
		w.Eventually(func() []run.DrainRecord { return w.workload.View().Records }).
			Should(ContainElement(And(HaveField("Pod", old.uid), HaveField("Reason", run.ReasonRollout))))
		w.stopPod(old)
		w.workload.Declare(func(d *run.Declaration) { d.Policy.Stable = d.Policy.Target })
	}
}

// site is how the scenario reaches a world.
type site struct{ w *world }

func (s site) Admin(method, verb string, query url.Values, body string) (int, []byte) {
	address := "https://" + s.w.ledger.Admin.Address() + "/admin/v1/" + workload.String() + "/" + verb + "?" + query.Encode()
	request, err := http.NewRequestWithContext(s.w.t.Context(), method, address, strings.NewReader(body))
	s.w.Expect(err).NotTo(HaveOccurred())
	response, err := s.w.admin.RoundTrip(request)
	s.w.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	s.w.Expect(err).NotTo(HaveOccurred())
	return response.StatusCode, reply
}

func (s site) Follow(id string) (stream io.ReadCloser) {
	address := "http://" + s.w.pod.loopback + "/v1/runs/" + url.PathEscape(id) + "/events"
	// The sidecar may still be looking for a ledger that has just started.
	s.w.Eventually(func(g Gomega) {
		request, err := http.NewRequestWithContext(s.w.t.Context(), http.MethodGet, address, nil)
		g.Expect(err).NotTo(HaveOccurred())
		request.Header.Set("Agentdrain-Protocol", "1")
		response, err := (&http.Client{Timeout: time.Minute}).Do(request) //nolint:bodyclose // The caller closes the stream.
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(response).To(HaveHTTPStatus(http.StatusOK))
		stream = response.Body
	}).Should(Succeed())
	return stream
}

func (s site) SetStepTimeout(timeout time.Duration, resume string) {
	s.w.workload.Declare(func(d *run.Declaration) {
		d.Policy.StepTimeout, d.Policy.Resume, d.Policy.MaxCrashes = timeout, run.Resume(resume), 1
	})
}
