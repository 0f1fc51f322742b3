package server

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/agentdrain/agentdrain/internal/ledger/engine"
)

const (
	// scrapeTimeout is how long the engine may take to answer before it is reported as not active.
	scrapeTimeout = 4 * time.Second
	// maxScrapes bounds what callers of the open port can ask of the ledger at once.
	maxScrapes = 4
)

var (
	activeDesc        = prometheus.NewDesc("agentdrain_ledger_active", "1 if this ledger is the writer and is committing, else 0.", nil, nil)
	wrongDatabaseDesc = prometheus.NewDesc("agentdrain_ledger_wrong_database", "1 if this ledger refuses its database as not the cluster's, else 0.", nil, nil)

	runsDesc          = workloadDesc("agentdrain_runs", "Stored runs, by state.", "state")
	waitingDesc       = workloadDesc("agentdrain_runs_waiting", "Pending runs that lack only a pod.")
	unhandledDesc     = workloadDesc("agentdrain_runs_unhandled", "Pending runs whose handler no pod has.")
	hungDesc          = workloadDesc("agentdrain_runs_hung", "Running runs whose step has lasted far longer than the profile allows.")
	oldestPendingDesc = workloadDesc("agentdrain_oldest_pending_run_age_seconds", "Longest time that a run which lacks only a pod has been Pending.")
	checkpointAgeDesc = workloadDesc("agentdrain_checkpoint_age_seconds", "Longest time that a Running run has gone without a checkpoint.")
)

func workloadDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"namespace", "workload"}, labels...), nil)
}

// Metrics serves /metrics. Only the active ledger reports workloads.
func (s *Server) Metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{s.ledger}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	return mux
}

type collector struct{ ledger Ledger }

// Describe is empty, because the set of metrics changes as workloads come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	if c.ledger.RefusesDatabase() {
		gauge(wrongDatabaseDesc, 1)
	} else {
		gauge(wrongDatabaseDesc, 0)
	}
	readings, err := c.read()
	if err != nil {
		gauge(activeDesc, 0)
		return
	}
	gauge(activeDesc, 1)
	for _, r := range readings {
		for state, count := range r.Runs {
			gauge(runsDesc, float64(count), r.Namespace, r.Name, string(state))
		}
		gauge(waitingDesc, float64(r.Waiting), r.Namespace, r.Name)
		gauge(unhandledDesc, float64(r.Unhandled), r.Namespace, r.Name)
		gauge(hungDesc, float64(r.Hung), r.Namespace, r.Name)
		gauge(oldestPendingDesc, r.LongestWait.Seconds(), r.Namespace, r.Name)
		gauge(checkpointAgeDesc, r.LongestStep.Seconds(), r.Namespace, r.Name)
		r.Counters.Collect(out)
	}
}

func (c collector) read() ([]engine.Reading, error) {
	e, err := c.ledger.Engine()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	return e.Readings(ctx)
}
