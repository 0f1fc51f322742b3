package ledger

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/wire"
)

var (
	checkpointBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10}
	handoffBuckets    = []float64{.005, .025, .1, .25, 1, 2.5, 10, 30, 60, 300}
	drainBuckets      = []float64{.1, 1, 5, 15, 30, 60, 120, 300, 900, 3600, 4 * 3600}
)

// meters count what has been committed for one workload. They belong to it, so its series
// start at zero when it is loaded or declared, and end with it or with the term.
type meters struct {
	all *prometheus.Registry

	refusals, fenced, unknownEffects, forcedKills, crashes, repeated prometheus.Counter
	checkpoint, handoff, emptying, closing, drain                    prometheus.Observer
}

func newMeters(ref run.Ref) *meters {
	all := prometheus.NewRegistry()
	add, labels := promauto.With(all), prometheus.Labels{"namespace": ref.Namespace, "workload": ref.Name}
	counter := func(name, help string) prometheus.Counter {
		return add.NewCounter(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels})
	}
	histogram := func(name, help string, buckets []float64, by ...string) *prometheus.HistogramVec {
		return add.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets, ConstLabels: labels}, by)
	}
	drains := histogram("agentdrain_drain_duration_seconds", "Time that a pod's drain took, by phase.", drainBuckets, "phase")
	return &meters{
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

func (tx *txn) measureChanges(w *workload, measures run.Measures, records []run.DrainRecord) {
	if measures.ForcedKills+measures.Crashes+measures.Repeated+measures.UnknownEffects+len(measures.Handoffs)+len(records) == 0 {
		return
	}
	tx.then(func() {
		m := w.meters
		m.forcedKills.Add(float64(measures.ForcedKills))
		m.crashes.Add(float64(measures.Crashes))
		m.repeated.Add(float64(measures.Repeated))
		m.unknownEffects.Add(float64(measures.UnknownEffects))
		for _, wait := range measures.Handoffs {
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

func (tx *txn) measureCheckpoint(w *workload, c *call) {
	tx.then(func() { w.meters.checkpoint.Observe(time.Since(c.received).Seconds()) })
}

func (tx *txn) measureRefusal(c *call, refusal *wire.Refusal) {
	if refusal == nil {
		return
	}
	switch w, code := tx.workloads[c.who.workload], run.Code(refusal.GetCode()); {
	case w == nil:
	case code == run.CodeRefused:
		tx.then(w.meters.refusals.Inc)
	case code == run.CodeFenced:
		tx.then(w.meters.fenced.Inc)
	}
}
