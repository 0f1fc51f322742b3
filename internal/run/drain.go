package run

import (
	"slices"
	"time"
)

// beginDrain also serves a pod that is draining already, and has just been given a cutoff.
func (w *Workload) beginDrain(p *Pod, reason Reason, began time.Time) {
	if p.Phase == Accepting {
		p.Phase, p.Reason, p.Began = Draining, reason, began
	}
	w.announce(p)
}

func (w *Workload) announce(p *Pod) {
	w.podChanged(p)
	w.notify(Notice{Pod: p})
	w.news, w.stirred = Urgent, true
}

// admits reports whether a request that has reached the pod may still start a run there.
func (p *Pod) admits(now time.Time) bool {
	if p.Phase != Draining {
		return p.Phase == Accepting
	}
	// A short grace period ends propagation early, so that a new run's first step is not cut off.
	stepFits := p.Cutoff.IsZero() || now.Before(p.Cutoff.Add(-p.Terms.SafePoint))
	return stepFits && now.Before(p.Began.Add(p.Terms.Propagation))
}

// hurried reports whether the pod is being stopped with no known deadline.
func (p *Pod) hurried() bool { return !p.Cutoff.IsZero() && !p.CutoffKnown }

// cutoff is when a draining pod's runs are fenced, or zero for never.
func (w *Workload) cutoff(p *Pod) time.Time {
	if p.Reason == ReasonTerminated || w.Policy.DrainTimeout == 0 {
		return p.Cutoff
	}
	timeout := p.Began.Add(w.Policy.DrainTimeout)
	if !p.Cutoff.IsZero() && p.Cutoff.Before(timeout) {
		return p.Cutoff
	}
	return timeout
}

// pastLastCall reports whether a step begun at this time might not be checkpointed before the cutoff.
func (w *Workload) pastLastCall(p *Pod, at time.Time) bool {
	cutoff := w.cutoff(p)
	return p.hurried() || !cutoff.IsZero() && !at.Before(cutoff.Add(-p.Terms.SafePoint))
}

// mustMove reports whether a run should leave its pod at its next checkpoint.
func (w *Workload) mustMove(p *Pod, r *Run, now time.Time) bool {
	if p.Phase != Draining || p.Terms.Mode != ModeHandoff || w.spared(p, r) {
		return false
	}
	if w.pastLastCall(p, now) {
		return true
	}
	age := r.age(now)
	if r.Expected > age {
		end := now.Add(r.Expected - age)
		return end.After(p.Began.Add(p.Terms.Propagation+p.Terms.FinishWindow)) || w.pastLastCall(p, end)
	}
	return age >= p.Terms.FinishWindow
}

// spared reports whether a run finishes where it is, because no other code could resume it.
func (w *Workload) spared(p *Pod, r *Run) bool {
	if p.Terms.Mode != ModeHandoff || !p.Cutoff.IsZero() {
		return false
	}
	c := r.class
	c.version = p.Terms.CheckpointVersion
	targetSeen := false
	for _, other := range w.pods {
		if other.serving() {
			if other.suits(c) {
				return false
			}
			targetSeen = targetSeen || other.Revision == w.Policy.Target
		}
	}
	// With no pod of the target revision to ask, go by what its spec says.
	return targetSeen || c.shuns(w.Policy.Target) || !slices.Contains(w.Policy.Resumes, c.version)
}

// mayWaitPending reports whether a run that must move may stop before a successor has room.
func (w *Workload) mayWaitPending(p *Pod, now time.Time) bool {
	return p.NoWait || w.Policy.ScaledToZero || !w.DeletedAt.IsZero() || w.pastLastCall(p, now)
}

// advance fences what a draining pod has kept past its cutoff, and closes it once it is empty.
func (w *Workload) advance(p *Pod, now time.Time) {
	if p.Phase != Draining {
		return
	}
	cutoff := w.cutoff(p)
	overdue := !cutoff.IsZero() && !now.Before(cutoff)
	if overdue {
		for _, r := range p.runs.Items() {
			if !w.spared(p, r) {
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
	case p.Terms.Mode == ModeSignal:
		return true
	case p.Terms.Gauge:
		return p.gaugeIdle || p.agentDown
	default:
		return !p.Attached || !p.admits(now)
	}
}

// shut fences all of a pod's runs and closes it, with no drain.
func (w *Workload) shut(p *Pod, reason Reason, now time.Time) {
	if p.Phase == Closed {
		return
	}
	if p.Phase == Accepting || reason == ReasonLeaseExpired {
		p.Reason = reason
	}
	if p.Phase == Accepting {
		p.Phase, p.Began = Draining, now
	}
	for _, r := range p.runs.Items() {
		w.interrupt(r, byPlatform, now)
	}
	w.close(p, now)
}

func (w *Workload) close(p *Pod, now time.Time) {
	w.measureClose(p, now)
	p.Phase = Closed
	if p.Emptied.IsZero() {
		p.Emptied = now
	}
	record := DrainRecord{
		Seq: 1, Pod: p.Name, Revision: p.Revision, Reason: p.Reason,
		Began: p.Began, Emptied: p.Emptied, Closed: now, Tally: p.Tally,
	}
	if n := len(w.records); n > 0 {
		record.Seq = w.records[n-1].Seq + 1
	}
	w.records = append(w.records[max(0, len(w.records)+1-MaxRecords):], record)
	w.changes.Records = append(w.changes.Records, record)
	w.announce(p)
}

// Evicting reports whether some pod that Kubernetes is stopping still needs the ledger.
func (w *Workload) Evicting() bool {
	return slices.ContainsFunc(w.pods, func(p *Pod) bool {
		return p.Phase == Draining && !p.Cutoff.IsZero() && p.connected && !p.Terms.Gauge
	})
}
