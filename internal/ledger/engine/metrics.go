package engine

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/run"
)

var (
	checkpointBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10}
	handoffBuckets    = []float64{.005, .025, .1, .25, 1, 2.5, 10, 30, 60, 300}
	drainBuckets      = []float64{.1, 1, 5, 15, 30, 60, 120, 300, 900, 3600, 4 * 3600}
)

// metrics count what has been committed for one workload. Each workload has its own registry, so its series start
// at zero when it is loaded or declared, and disappear with it.
type metrics struct {
	all *prometheus.Registry

	refusals, fenced, unknownEffects, forcedKills, crashes, repeated prometheus.Counter
	checkpoint, handoff, emptying, closing, drain                    prometheus.Observer
}

func newMetrics(ref run.Ref) *metrics {
	all := prometheus.NewRegistry()
	add, labels := promauto.With(all), prometheus.Labels{"namespace": ref.Namespace, "workload": ref.Name}
	counter := func(name, help string) prometheus.Counter {
		return add.NewCounter(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels})
	}
	histogram := func(name, help string, buckets []float64, by ...string) *prometheus.HistogramVec {
		return add.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets, ConstLabels: labels}, by)
	}
	drains := histogram("agentdrain_drain_duration_seconds", "Time that a pod's drain took, by phase.", drainBuckets, "phase")
	return &metrics{
		all:            all,
		refusals:       counter("agentdrain_refusals_total", "Starts that were refused, since the pod was draining or full, or the thread busy."),
		fenced:         counter("agentdrain_fenced_writes_total", "Writes refused because the writer no longer owned the run."),
		unknownEffects: counter("agentdrain_unknown_effects_total", "Side effects whose outcome became unknown."),
		forcedKills:    counter("agentdrain_forced_kills_total", "Runs that a drain cut off in the middle of a step."),
		crashes:        counter("agentdrain_run_crashes_total", "Runs whose agent died while it held them."),
		repeated:       counter("agentdrain_steps_repeated_total", "Runs resumed from a checkpoint that was behind their work."),
		checkpoint: histogram("agentdrain_checkpoint_duration_seconds",
			"Time from the ledger's receipt of a checkpoint to its commit.", checkpointBuckets).WithLabelValues(),
		handoff: histogram("agentdrain_handoff_duration_seconds",
			"Time from a run's last checkpoint on one pod to the commit of its claim by the next.", handoffBuckets).WithLabelValues(),
		emptying: drains.WithLabelValues("emptying"), closing: drains.WithLabelValues("closing"), drain: drains.WithLabelValues("total"),
	}
}

func (tx *txn) recordChanges(w *workload, metrics state.Metrics, records []run.DrainRecord) {
	if metrics.ForcedKills+metrics.Crashes+metrics.Repeated+metrics.UnknownEffects+len(metrics.Handoffs)+len(records) == 0 {
		return
	}
	tx.then(func() {
		m := w.metrics
		m.forcedKills.Add(float64(metrics.ForcedKills))
		m.crashes.Add(float64(metrics.Crashes))
		m.repeated.Add(float64(metrics.Repeated))
		m.unknownEffects.Add(float64(metrics.UnknownEffects))
		for _, wait := range metrics.Handoffs {
			m.handoff.Observe((wait + time.Since(tx.now)).Seconds())
		}
		for _, record := range records {
			if record.Reason.Drained() {
				m.emptying.Observe(record.Emptied.Sub(record.Began).Seconds())
				m.closing.Observe(record.Closed.Sub(record.Emptied).Seconds())
				m.drain.Observe(record.Closed.Sub(record.Began).Seconds())
			}
		}
	})
}

func (tx *txn) recordCheckpoint(w *workload, c *call) {
	tx.then(func() { w.metrics.checkpoint.Observe(time.Since(c.received).Seconds()) })
}

func (tx *txn) recordRefusal(c *call, refusal *ledgerpb.Refusal) {
	if refusal == nil {
		return
	}
	switch w, code := tx.workloads[c.who.workload], run.Code(refusal.GetCode()); {
	case w == nil:
	case code == run.CodeRefused:
		tx.then(w.metrics.refusals.Inc)
	case code == run.CodeFenced:
		tx.then(w.metrics.fenced.Inc)
	}
}

// Reading is all that a scrape takes from the Engine for one workload.
type Reading struct {
	run.Ref
	Runs map[run.State]int
	// These are as in state.Levels.
	Waiting, Unhandled, Hung int
	LongestWait, LongestStep time.Duration
	// Counters has the workload's counters and histograms.
	Counters prometheus.Collector
}

// Readings has one Reading for each workload.
func (e *Engine) Readings(ctx context.Context) ([]Reading, error) {
	return ask(ctx, e, func(tx *txn) (readings []Reading, _ error) {
		for ref, w := range tx.byRef {
			levels := w.Levels(tx.now)
			readings = append(readings, Reading{
				Ref: ref, Runs: levels.Runs, Waiting: levels.Waiting, Unhandled: levels.Unhandled, Hung: levels.Hung,
				LongestWait: levels.LongestWait, LongestStep: levels.LongestStep, Counters: w.metrics.all,
			})
		}
		return readings, nil
	})
}
