package system_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
	"github.com/agentdrain/agentdrain/test/testbed"
)

// worker is an unmodified app that counts its own work.
type worker struct {
	*testbed.Pod
	server            *httptest.Server
	metrics           atomic.Value
	listens, notified atomic.Bool
}

func (w *world) worker(metrics string) *worker {
	app := &worker{}
	app.metrics.Store(metrics)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(out http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(out, app.metrics.Load().(string))
	})
	mux.HandleFunc("POST /stop", func(out http.ResponseWriter, _ *http.Request) {
		if app.notified.Store(app.listens.Load()); !app.notified.Load() {
			out.WriteHeader(http.StatusInternalServerError)
		}
	})
	app.server = httptest.NewServer(mux)
	w.t.Cleanup(app.server.Close)
	port := app.server.Listener.Addr().(*net.TCPAddr).Port
	w.Settings.Mode, w.Settings.Gauge = run.ModeFinish, true
	app.Pod = w.StartPod(func(c *podconfig.Config) {
		c.InFlight = &podconfig.Gauge{Endpoint: podconfig.Endpoint{Port: port, Path: "/metrics"}, Metric: "jobs"}
		c.Notify = &podconfig.Endpoint{Port: port, Path: "/stop"}
	})
	w.Eventually(app.Ready).Should(BeTrue())
	w.Eventually(app.View).Should(HaveField("Load", BeNumerically(">", 0)))
	return app
}

func TestAGaugePodDrainsWhenItHasHeardAndReadsZero(t *testing.T) {
	w := newWorld(t)
	app := w.worker("jobs{queue=\"a\"} 2\njobs{queue=\"b\"} 1\n")
	w.Eventually(app.View).Should(HaveField("Load", 3))
	app.Drain()
	for _, unfinished := range []string{"jobs 0\n", "jobs 1\n", "other 0\n", "not metrics"} {
		app.metrics.Store(unfinished)
		w.Consistently(app.View, "600ms").Should(HaveField("Phase", run.Draining), unfinished)
		if !app.listens.Load() {
			// The first reading was zero, but the worker could still have pulled a job.
			app.metrics.Store("jobs 1\n")
			app.listens.Store(true)
		}
	}
	w.Expect(app.notified.Load()).To(BeTrue())
	app.metrics.Store("jobs 0\n")
	w.Expect(app.AwaitRecord().Reason).To(Equal(run.ReasonRollout))
}

func TestAGaugePodsHookHoldsWithoutTheLedger(t *testing.T) {
	w := newWorld(t)
	finishing, exiting := w.worker("jobs 1\n"), w.worker("jobs 1\n")
	w.ledger.Stop()
	for app, end := range map[*worker]func(){
		finishing: func() { finishing.metrics.Store("jobs 0\n") },
		exiting:   exiting.server.Close,
	} {
		app.listens.Store(true)
		hook := async(func() error { app.PreStop(w.ctx); return nil })
		w.Consistently(hook).ShouldNot(Receive())
		end()
		w.Eventually(hook, "30s").Should(Receive())
	}
}
