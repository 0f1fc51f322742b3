package system_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/testbed"
)

// callHook calls one of a pod's preStop hooks, and yields its status when it returns.
func (w *world) callHook(pod *testbed.Pod, prefix string) chan int {
	status := make(chan int, 1)
	go func() { status <- pod.Get(w.ctx, prefix+pod.Config.HookSecret) }()
	return status
}

func TestAHelperIsHeldUntilTheRunsHaveLeft(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	turn := a.start("r")
	w.Eventually(w.callHook(a.Pod, podconfig.PodHookPrefix)).Should(Receive())
	helper := w.callHook(a.Pod, podconfig.HelperHookPrefix)
	w.Consistently(helper, "1500ms").ShouldNot(Receive())
	w.Expect(turn.checkpoint("1")).To(MatchError(agentdrain.ErrHandedOff))
	w.Eventually(helper).Should(Receive(Equal(http.StatusOK)))
}

func TestAHelperThatRestartsAloneWaitsForNoRunAndMovesNone(t *testing.T) {
	w := newWorld(t)
	w.Settings.SafePoint, w.Settings.PreStop = time.Hour, 2*time.Hour
	a := w.pod()
	w.servingPod()
	turn := a.start("r")
	w.Eventually(w.callHook(a.Pod, podconfig.HelperHookPrefix)).Should(Receive(Equal(http.StatusOK)))
	w.Expect(turn.checkpoint("1")).To(Succeed())
	w.Expect(a.Ready()).To(BeTrue())
	w.Expect(a.Get(w.ctx, podconfig.HelperHookPrefix+"wrong")).To(Equal(http.StatusForbidden))
}

func TestASidecarLearnsOfAShortenedGracePeriodFromTheLedger(t *testing.T) {
	w := newWorld(t)
	w.Settings.PreStop = time.Hour
	a := w.pod()
	turn := a.start("r")
	a.Declare(func(d *run.PodDeclaration) { d.Settings.PreStop = time.Second })
	// The controller says nothing of the stop itself.
	w.Eventually(async(func() error { a.PreStop(w.ctx); return nil })).Should(Receive())
	w.Eventually(turn.stopped).Should(MatchError(agentdrain.ErrFenced))
}

// podIP stands for a pod's own address, which is not among those that mean "this host".
const podIP = "127.0.0.2"

// closedPort reserves a port of 127.0.0.1 that refuses connections, so that no other test's server can answer there.
func (w *world) closedPort() int {
	listener, err := new(net.ListenConfig).Listen(w.ctx, "tcp", "127.0.0.1:0")
	w.Expect(err).NotTo(HaveOccurred())
	w.t.Cleanup(func() { _ = listener.Close() })
	// The dialling end of a connection holds its port without listening on it.
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	connection, err := dialer.DialContext(w.ctx, "tcp", listener.Addr().String())
	w.Expect(err).NotTo(HaveOccurred())
	w.t.Cleanup(func() { _ = connection.Close() })
	return connection.LocalAddr().(*net.TCPAddr).Port
}

func (w *world) gaugePod(port int) *testbed.Pod {
	w.Settings.Mode, w.Settings.Gauge, w.Settings.PreStop = run.ModeFinish, true, time.Hour
	return w.StartPod(func(c *podconfig.Config) {
		c.InFlight = &podconfig.Gauge{Endpoint: podconfig.Endpoint{Port: port, Path: "/metrics"}, Metric: "jobs"}
		c.Notify = &podconfig.Endpoint{Port: port, Path: "/stop"}
		c.PodIPs = []string{podIP}
	})
}

func TestAGaugeIsReadAndNotifiedWhereverItListens(t *testing.T) {
	for _, address := range []string{"::1", podIP} {
		t.Run(address, func(t *testing.T) {
			w := newWorld(t)
			port := w.closedPort()
			listener, err := new(net.ListenConfig).Listen(w.ctx, "tcp", net.JoinHostPort(address, strconv.Itoa(port)))
			if err != nil {
				t.Skip("this machine cannot listen there:", err)
			}
			var jobs, notices atomic.Int64
			jobs.Store(2)
			server := &httptest.Server{Listener: listener, Config: &http.Server{ReadHeaderTimeout: time.Minute}}
			server.Config.Handler = http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/stop" {
					notices.Add(1)
				}
				fmt.Fprintln(out, "a bad line\njobs", jobs.Load())
			})
			server.Start()
			t.Cleanup(server.Close)
			app := w.gaugePod(port)
			w.Eventually(app.View).Should(HaveField("Load", 2))

			hook := async(func() error { app.PreStop(w.ctx); return nil })
			w.Eventually(notices.Load).ShouldNot(BeZero())
			w.Consistently(hook, "1s").ShouldNot(Receive())
			jobs.Store(0)
			w.Eventually(hook).Should(Receive())
		})
	}
}

func TestAGaugeThatWasNeverReachedIsNotIdle(t *testing.T) {
	w := newWorld(t)
	app := w.gaugePod(w.closedPort())
	hook := async(func() error { app.PreStop(w.ctx); return nil })
	w.Eventually(app.View).Should(HaveField("Phase", run.Draining))
	w.Consistently(hook, "1s").ShouldNot(Receive())
	app.Declare(func(d *run.PodDeclaration) { d.AgentDown = true })
	w.Eventually(hook).Should(Receive())
}
