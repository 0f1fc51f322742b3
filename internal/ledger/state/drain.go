package state

import (
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// beginDrain tells the sidecar and the controller. It is also called for a draining pod that has just been given a
// cutoff.
func (w *Workload) beginDrain(p *Pod, reason run.Reason, began time.Time) {
	if p.Phase == run.Accepting {
		p.Phase, p.Reason, p.Began = run.Draining, reason, began
	}
	w.announce(p)
}

func (w *Workload) announce(p *Pod) {
	w.podChanged(p)
	w.notify(Notice{Pod: p})
	w.news, w.needsDispatch = Urgent, true
}

// admits reports whether a request that has reached the pod may still start a run there.
func (p *Pod) admits(now time.Time) bool {
	if p.Phase != run.Draining {
		return p.Phase == run.Accepting
	}
	// A short grace period ends propagation early, so that a new run's first step is not cut off.
	stepFits := p.Cutoff.IsZero() || now.Before(p.Cutoff.Add(-p.Settings.SafePoint))
	return stepFits && now.Before(p.Began.Add(p.Settings.Propagation))
}

// deadlineUnknown reports whether the pod is being stopped with no known deadline.
func (p *Pod) deadlineUnknown() bool { return !p.Cutoff.IsZero() && !p.CutoffKnown }

// cutoff is when a draining pod's runs are fenced, or zero for never.
func (w *Workload) cutoff(p *Pod) time.Time {
	if p.Reason == run.ReasonTerminated || w.Policy.DrainTimeout == 0 {
		return p.Cutoff
	}
	timeout := p.Began.Add(w.Policy.DrainTimeout)
	if !p.Cutoff.IsZero() && p.Cutoff.Before(timeout) {
		return p.Cutoff
	}
	return timeout
}

// tooLateForAnotherStep reports whether a step begun at this time might not be checkpointed before the cutoff.
func (w *Workload) tooLateForAnotherStep(p *Pod, at time.Time) bool {
	cutoff := w.cutoff(p)
	return p.deadlineUnknown() || !cutoff.IsZero() && !at.Before(cutoff.Add(-p.Settings.SafePoint))
}

// mustMove reports whether a run should leave its pod at its next checkpoint.
func (w *Workload) mustMove(p *Pod, r *Run, now time.Time) bool {
	if p.Phase != run.Draining || p.Settings.Mode != run.ModeHandoff || w.finishesInPlace(p, r) {
		return false
	}
	if w.tooLateForAnotherStep(p, now) {
		return true
	}
	age := r.age(now)
	if r.Expected > age {
		end := now.Add(r.Expected - age)
		return end.After(p.Began.Add(p.Settings.Propagation+p.Settings.FinishWindow)) || w.tooLateForAnotherStep(p, end)
	}
	return age >= p.Settings.FinishWindow
}

// finishesInPlace reports whether a run finishes where it is, because no other code could resume it.
func (w *Workload) finishesInPlace(p *Pod, r *Run) bool {
	if p.Settings.Mode != run.ModeHandoff || !p.Cutoff.IsZero() {
		return false
	}
	c := r.class
	c.version = p.Settings.CheckpointVersion
	targetSeen := false
	for _, other := range w.pods {
		if other.serving() {
			if other.canRun(c) {
				return false
			}
			targetSeen = targetSeen || other.Revision == w.Policy.Target
		}
	}
	// With no pod of the target revision to ask, go by what its spec says.
	return targetSeen || c.wasRejectedBy(w.Policy.Target) || !slices.Contains(w.Policy.Resumes, c.version)
}

// mayWaitPending reports whether a run that must move may stop before a successor has room.
func (w *Workload) mayWaitPending(p *Pod, now time.Time) bool {
	return p.NoWait || w.Policy.ScaledToZero || !w.DeletedAt.IsZero() || w.tooLateForAnotherStep(p, now)
}

// advance moves a drain on. It fences the runs that are still on the pod after its cutoff, and closes the pod once
// it is empty.
func (w *Workload) advance(p *Pod, now time.Time) {
	if p.Phase != run.Draining {
		return
	}
	cutoff := w.cutoff(p)
	overdue := !cutoff.IsZero() && !now.Before(cutoff)
	if overdue {
		for _, r := range p.runs.Items() {
			if !w.finishesInPlace(p, r) {
				w.interrupt(r, byPlatform, now)
			}
		}
	}
	if p.runs.Len() > 0 {
		return
	}
	if p.Emptied.IsZero() && p.gauge == 0 {
		p.Emptied = now
		w.podChanged(p)
	}
	if overdue || p.idle(now) {
		w.close(p, now)
	}
}

// idle reports whether a pod that owns no run has no other work, and can get none.
func (p *Pod) idle(now time.Time) bool {
	switch {
	case p.Settings.Mode == run.ModeSignal:
		return true
	case p.Settings.Gauge:
		return p.gaugeIdle || p.agentDown
	default:
		return !p.Attached || !p.admits(now)
	}
}

// fenceAndClose takes all of a pod's runs at once, with no drain.
func (w *Workload) fenceAndClose(p *Pod, reason run.Reason, now time.Time) {
	if p.Phase == run.Closed {
		return
	}
	if p.Phase == run.Accepting || reason == run.ReasonLeaseExpired {
		p.Reason = reason
	}
	if p.Phase == run.Accepting {
		p.Phase, p.Began = run.Draining, now
	}
	for _, r := range p.runs.Items() {
		w.interrupt(r, byPlatform, now)
	}
	w.close(p, now)
}

func (w *Workload) close(p *Pod, now time.Time) {
	w.recordClose(p, now)
	p.Phase = run.Closed
	if p.Emptied.IsZero() {
		p.Emptied = now
	}
	record := run.DrainRecord{
		Seq: 1, Pod: p.Name, Revision: p.Revision, Reason: p.Reason,
		Began: p.Began, Emptied: p.Emptied, Closed: now, Tally: p.Tally,
	}
	if n := len(w.records); n > 0 {
		record.Seq = w.records[n-1].Seq + 1
	}
	w.records = append(w.records[max(0, len(w.records)+1-run.MaxRecords):], record)
	w.changes.Records = append(w.changes.Records, record)
	w.announce(p)
}

// Evicting reports whether some pod that Kubernetes is stopping still needs the ledger.
func (w *Workload) Evicting() bool {
	return slices.ContainsFunc(w.pods, func(p *Pod) bool {
		return p.Phase == run.Draining && !p.Cutoff.IsZero() && p.connected && !p.Settings.Gauge
	})
}
