package state

import (
	"slices"
	"strings"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// OutageGrace is added to every lease when the ledger returns, so that sidecars can reconnect.
const OutageGrace = 30 * time.Second

// Pod is the ledger's record of a pod. Its JSON is a stored format.
type Pod struct {
	UID      string          `json:"uid"`
	Name     string          `json:"name"`
	Revision string          `json:"revision"`
	Settings run.PodSettings `json:"terms"`
	// Proof is a digest of the pod's reviewed token. It outlasts the token and the API server.
	Proof string `json:"proof,omitzero"`
	// Attached and WasReady never go back to false. The lease runs from the first attachment.
	Attached bool `json:"attached,omitzero"`
	WasReady bool `json:"wasReady,omitzero"`
	// Unready says that the pod has been ready, and is not now.
	Unready bool `json:"unready,omitzero"`

	Phase   run.Phase  `json:"phase"`
	Reason  run.Reason `json:"reason,omitzero"`
	Began   time.Time  `json:"began,omitzero"`
	Emptied time.Time  `json:"emptied,omitzero"`
	NoWait  bool       `json:"noWait,omitzero"`
	// Cutoff is set once Kubernetes stops the pod. It is a guess until CutoffKnown: a node
	// that shuts down gives less than the grace period, and does not say how much.
	Cutoff      time.Time `json:"cutoff,omitzero"`
	CutoffKnown bool      `json:"cutoffKnown,omitzero"`
	Tally       run.Tally `json:"tally"`

	runs *runSet
	// suspects counts the runs that have a GroupSize, by that size.
	suspects map[int]int
	dirty    bool

	connected  bool
	heard      time.Time
	leaseUntil time.Time
	silent     bool
	agentDown  bool
	handlers   []string
	gauge      int
	gaugeIdle  bool
}

// Report is all that a sidecar has to say of its pod. Repeating it changes nothing.
type Report struct {
	// Handlers are those of the agent's processes that take runs.
	Handlers []string
	// Stopping says that the kubelet is stopping the pod, and has been for StoppingFor.
	Stopping    bool
	StoppingFor time.Duration
	Losses      []Loss
	// Gauge is the agent's own count of its work. GaugeIdle says that it read zero after propagation.
	Gauge     int
	GaugeIdle bool
	// LongestStep and LongestCheckpoint are the longest since the last report.
	LongestStep, LongestCheckpoint time.Duration
}

// Loss is a run that the pod owns and no process of it holds.
type Loss struct {
	Run   string
	Epoch int64
	Kind  LossKind
}

// LossKind is what a sidecar knows of a Loss.
type LossKind int

// The values of LossKind.
const (
	// Abandoned runs may have been in mid-step.
	Abandoned LossKind = iota
	// Crashed runs were held by a process that died.
	Crashed
	// Undelivered runs never reached a process.
	Undelivered
)

// Pod returns the pod with this UID, or nil.
func (w *Workload) Pod(uid string) *Pod { return w.podByUID[uid] }

// Heartbeat is how often a sidecar must be heard from.
func (w *Workload) Heartbeat() time.Duration { return min(time.Second, w.Policy.Lease/5) }

// Prove remembers the token that a pod proved itself with.
func (w *Workload) Prove(p *Pod, proof string) {
	p.Proof = proof
	w.podChanged(p)
}

// setReady takes in the pod's Ready condition. An unready pod may fail runs fast, and would then look the least loaded.
func (w *Workload) setReady(p *Pod, ready bool) {
	if ready != p.ready() {
		p.WasReady, p.Unready, w.needsDispatch = true, !ready, true
		w.podChanged(p)
	}
}

func (p *Pod) ready() bool { return p.WasReady && !p.Unready }

// Connect starts a sidecar's session, and returns the runs that its pod owns.
func (w *Workload) Connect(p *Pod, now time.Time) []*Run {
	p.connected, p.handlers = true, nil
	w.Heard(p, now)
	if !p.Attached {
		p.Attached = true
		w.podChanged(p)
	}
	return p.runs.Items()
}

// Disconnect ends a session. The agent may well be alive, so the pod keeps its runs, and only gets no new ones.
func (w *Workload) Disconnect(p *Pod) { p.connected = false }

// Heard renews a pod's lease from the time of its latest message.
func (w *Workload) Heard(p *Pod, at time.Time) {
	if at.After(p.heard) {
		p.heard, p.leaseUntil = at, at.Add(w.Policy.Lease)
	}
}

// Pause stops the leases and step timers for a time in which the ledger could hear nobody.
func (w *Workload) Pause(length time.Duration) {
	for _, p := range w.pods {
		p.leaseUntil = p.leaseUntil.Add(length)
	}
	w.reindexRunning(func(r *Run) { r.progress = r.progress.Add(length) })
}

// Report takes in what a sidecar says.
func (w *Workload) Report(p *Pod, report Report, now time.Time) {
	if !slices.Equal(p.handlers, report.Handlers) {
		p.handlers, w.needsDispatch = report.Handlers, true
		w.rememberHandlers(p)
		if len(w.waiting) > 0 {
			w.news = max(w.news, Routine)
		}
	}
	if p.gauge != report.Gauge {
		w.news = max(w.news, Routine)
	}
	p.gauge, p.gaugeIdle = report.Gauge, report.GaugeIdle
	w.observe(report, now)
	if report.Stopping && p.Cutoff.IsZero() && p.Phase != run.Closed {
		began := now.Add(-report.StoppingFor)
		p.Cutoff = began.Add(p.Settings.PreStop)
		w.beginDrain(p, run.ReasonTerminated, began)
	}
	for _, kind := range [...]LossKind{Abandoned, Crashed, Undelivered} {
		w.lose(p, w.lostRuns(p, report.Losses, kind), kind, now)
	}
	w.advance(p, now)
}

// lostRuns lists, once each, the runs that were lost in one way and that the pod still owns.
func (w *Workload) lostRuns(p *Pod, losses []Loss, kind LossKind) (lost []*Run) {
	for _, loss := range losses {
		if r := w.runs[loss.Run]; loss.Kind == kind && r != nil && r.Owner == p.UID && r.Epoch == loss.Epoch {
			lost = append(lost, r)
		}
	}
	slices.SortFunc(lost, func(a, b *Run) int { return strings.Compare(a.ID, b.ID) })
	return slices.Compact(lost)
}

func (w *Workload) lose(p *Pod, runs []*Run, kind LossKind, now time.Time) {
	if kind == Crashed && p.Cutoff.IsZero() {
		w.crash(runs, now)
		return
	}
	for _, r := range runs {
		if kind != Undelivered {
			w.interrupt(r, byPlatform, now)
			continue
		}
		p.Tally.Admitted--
		w.change(r, func() {
			w.release(r, "")
			r.enter(run.Pending, "", now)
		})
	}
}

// checkLease closes a pod that has not been heard from for a lease.
func (w *Workload) checkLease(p *Pod, now time.Time) {
	if p.Phase == run.Closed || !p.Attached {
		return
	}
	// A pod that has gone quiet gets no new runs. It keeps those that it has until its lease expires.
	if silent := now.Sub(p.heard) > w.Heartbeat()*5/2; silent != p.silent {
		p.silent, w.needsDispatch = silent, true
	}
	if now.After(p.leaseUntil) {
		w.fenceAndClose(p, run.ReasonLeaseExpired, now)
	}
}
