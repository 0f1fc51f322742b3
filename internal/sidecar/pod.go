package sidecar

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
)

// pod is all that the sidecar knows, under one lock.
type pod struct {
	config podconfig.Config
	log    *slog.Logger
	// reportDue yields when the ledger should hear a new report at once.
	reportDue chan struct{}

	mu sync.Mutex
	// changed is closed at the next change. It is nil while nobody waits.
	changed chan struct{}

	processes map[string]*process
	runs      map[string]*holding
	// starters maps a run that is being started to the process that asked, which should get it.
	starters map[string]string
	// readsInputs says that the agent has been seen to begin a run by reading its input.
	readsInputs bool

	welcomed, connected bool
	phase               run.Phase
	reason              run.Reason
	lease, heartbeat    time.Duration
	maxRuns             int

	// These are zero until the drain begins, and until Kubernetes stops the pod.
	drainBegan     time.Time
	hooked, cutoff time.Time

	gauge                          int64
	gaugeIdle, notified            bool
	longestStep, longestCheckpoint time.Duration
}

func newPod(config podconfig.Config, log *slog.Logger) *pod {
	return &pod{
		config: config, log: log, reportDue: make(chan struct{}, 1), heartbeat: time.Second,
		processes: map[string]*process{}, runs: map[string]*holding{}, starters: map[string]string{},
	}
}

// update changes the pod, and wakes whoever waits on it.
func (p *pod) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

// await waits for a condition, which runs under the lock. The condition returns the time
// from which it holds, or never. It reports false if ctx ended first.
func (p *pod) await(ctx context.Context, holdsFrom func() time.Time) bool {
	for {
		p.mu.Lock()
		from := holdsFrom()
		if p.changed == nil {
			p.changed = make(chan struct{})
		}
		changed := p.changed
		p.mu.Unlock()
		wait := time.Until(from)
		if wait <= 0 {
			return true
		}
		select {
		case <-changed:
		case <-time.After(wait):
		case <-ctx.Done():
			return false
		}
	}
}

var (
	already = time.Time{}
	never   = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)
)

func when(condition bool) time.Time {
	if condition {
		return already
	}
	return never
}

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

func (p *pod) tellLedger() {
	select {
	case p.reportDue <- struct{}{}:
	default:
	}
}

// report is all that the ledger should know, so that a lost one needs no repair.
func (p *pod) report() *ledgerpb.Report {
	p.mu.Lock()
	defer p.mu.Unlock()
	report := &ledgerpb.Report{
		Gauge: p.gauge, GaugeIdle: p.gaugeIdle, Stopping: !p.hooked.IsZero(),
		LongestStep: int64(p.longestStep), LongestCheckpoint: int64(p.longestCheckpoint),
	}
	p.longestStep, p.longestCheckpoint = 0, 0
	if report.GetStopping() {
		report.StoppingFor = int64(time.Since(p.hooked))
	}
	handlers := map[string]bool{}
	for _, process := range p.processes {
		if process.leftAt.IsZero() {
			maps.Copy(handlers, process.handlers)
		}
	}
	report.Handlers = slices.Sorted(maps.Keys(handlers))
	for id, h := range p.runs {
		if h.loss != nil {
			report.Losses = append(report.Losses, &ledgerpb.Loss{Run: id, Epoch: h.epoch, Kind: *h.loss})
		}
	}
	return report
}

// receive applies what the ledger has committed.
func (p *pod) receive(item *ledgerpb.Item) {
	p.update(func() {
		switch item := item.GetItem().(type) {
		case *ledgerpb.Item_Welcome:
			p.mend(item.Welcome.GetOwned())
			p.welcomed, p.connected = true, true
			p.follow(item.Welcome.GetPod())
			p.tellLedger()
		case *ledgerpb.Item_Pod:
			p.follow(item.Pod)
		case *ledgerpb.Item_Assignment:
			p.deliver(item.Assignment)
		case *ledgerpb.Item_Release:
			p.release(item.Release.GetRun(), item.Release.GetEpoch(), item.Release.GetWhy())
		}
	})
}

func (p *pod) heartbeatInterval() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.heartbeat
}

// ready reports whether the pod should get traffic. An outage of the ledger does not take a
// pod out of its Service: the agent may have much to serve that needs no run.
func (p *pod) ready() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.drainBegan.IsZero() && (p.config.InFlight != nil || p.welcomed && p.taker("") != nil)
}
