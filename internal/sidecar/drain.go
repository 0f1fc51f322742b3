package sidecar

import (
	"context"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	// The kubelet calls all of a stopping pod's hooks at once. With no sign of the sidecar's after
	// hookSkew, the agent's hook moves the runs. After hookPatience, any hook lets its container restart.
	hookSkew     = 250 * time.Millisecond
	hookPatience = time.Second
)

// follow takes in the ledger's word on the pod.
func (p *pod) follow(state *ledgerpb.PodState) {
	now := time.Now()
	p.phase, p.reason = run.Phase(state.GetPhase()), run.Reason(state.GetReason())
	p.lease, p.heartbeat = time.Duration(state.GetLease()), time.Duration(state.GetHeartbeat())
	p.maxRuns = int(state.GetMaxRuns())
	if p.phase != run.Accepting {
		p.beginDrain(now.Add(-time.Duration(state.GetDrainingFor())))
	}
	if state.GetTerminating() {
		p.setCutoff(now.Add(time.Duration(state.GetCutoffIn())))
	}
}

func (p *pod) beginDrain(at time.Time) {
	if !p.drainBegan.IsZero() {
		return
	}
	p.drainBegan = at
	for _, process := range p.processes {
		process.send(event{Type: "drain"})
	}
}

func (p *pod) setCutoff(at time.Time) {
	if p.cutoff.IsZero() || at.Before(p.cutoff) {
		p.cutoff = at
	}
}

// stop is the kubelet's word that the pod is ending.
func (p *pod) stop() {
	p.update(func() {
		if p.hooked.IsZero() {
			p.hooked = time.Now()
			p.beginDrain(p.hooked)
			p.setCutoff(p.hooked.Add(p.config.Settings.PreStop))
			p.tellLedger()
		}
	})
}

func (p *pod) stopping() bool { return !p.cutoff.IsZero() }

// propagated is when requests should have stopped arriving.
func (p *pod) propagated() time.Time {
	if p.drainBegan.IsZero() {
		return never
	}
	return p.drainBegan.Add(p.config.Settings.Propagation)
}

// emptyFrom is the time from which the pod has no work and will get none.
func (p *pod) emptyFrom() time.Time {
	switch {
	case p.config.InFlight != nil:
		// An expired lease says nothing of work that the ledger does not own.
		return when(p.gaugeIdle || p.phase == run.Closed && p.reason != run.ReasonLeaseExpired)
	case p.phase == run.Closed:
		return already
	case !p.connected && len(p.runs) == 0:
		return p.propagated()
	default:
		return never
	}
}

// drainedFrom is the time from which the agent of a stopping pod may exit.
func (p *pod) drainedFrom() time.Time { return earliest(p.emptyFrom(), p.cutoff) }

// awaitExit holds back an agent that is being stopped: for the pod's drain if the pod is
// ending, and otherwise for at most limit, while the runs of the leavers move elsewhere.
func (p *pod) awaitExit(ctx context.Context, leavers func() []*process, limit time.Duration) {
	asked := time.Now()
	var leaving []*process
	p.await(ctx, func() time.Time { return earliest(when(p.stopping()), asked.Add(hookSkew)) })
	p.update(func() {
		if p.stopping() {
			return
		}
		leaving = leavers()
		for _, process := range leaving {
			if process.leftAt.IsZero() {
				process.leftAt = asked
			}
		}
		p.tellLedger()
	})
	p.await(ctx, func() time.Time {
		if p.stopping() {
			return p.drainedFrom()
		}
		from := asked.Add(hookPatience)
		for _, process := range leaving {
			if deadline := process.leftAt.Add(limit); process.load > 0 && deadline.After(from) {
				from = deadline
			}
		}
		return from
	})
}

// holdHelper holds back one of the pod's other containers for the drain, if the pod is ending.
// If only that container is being restarted, the runs stay where they are.
func (p *pod) holdHelper(ctx context.Context) {
	asked := time.Now()
	p.await(ctx, func() time.Time {
		if p.stopping() {
			return p.drainedFrom()
		}
		return asked.Add(hookPatience)
	})
}

// cleanupLeft is what the agent has for closing its resources.
func (p *pod) cleanupLeft() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.stopping() {
		return p.config.Cleanup
	}
	return max(0, min(p.config.Cleanup, time.Until(p.cutoff.Add(p.config.Cleanup))))
}

// narrate logs each phase of the pod's life as it ends.
func (p *pod) narrate(ctx context.Context) {
	began := time.Now()
	for _, phase := range []struct {
		name string
		ends func() time.Time
	}{
		{"Accepting", func() time.Time { return when(!p.drainBegan.IsZero()) }},
		{"Draining", func() time.Time {
			if p.stopping() {
				return p.drainedFrom()
			}
			return p.emptyFrom()
		}},
		{"Stopping", func() time.Time { return never }},
	} {
		more := p.await(ctx, phase.ends)
		p.mu.Lock()
		reason, runs := p.reason, len(p.runs)
		p.mu.Unlock()
		p.log.Info("A phase is over", "phase", phase.name, "took", time.Since(began).Round(time.Millisecond).String(),
			"reason", reason, "runs", runs)
		if began = time.Now(); !more {
			return
		}
	}
}
