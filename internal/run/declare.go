package run

import (
	"maps"
	"reflect"
	"slices"
	"time"
)

// Declare takes in what the controller knows.
func (w *Workload) Declare(d Declaration, now time.Time) {
	if d.Deleted != !w.DeletedAt.IsZero() {
		w.DeletedAt, w.changes.Meta = time.Time{}, true
		if d.Deleted {
			w.DeletedAt = now
		}
	}
	if !d.Deleted && !reflect.DeepEqual(d.Policy, w.Policy) {
		w.adopt(d.Policy, now)
	}
	for _, pod := range d.Pods {
		w.declarePod(pod, now)
	}
	for _, uid := range d.Gone {
		if p := w.podByUID[uid]; p != nil {
			w.removePod(p, now)
		}
	}
	// The View that answers must show the runs that a newly ready pod takes on trial, or the wave looks over.
	if w.stirred {
		w.dispatch(now)
	}
}

// Hide retires the workload of a namespace that has been replaced by another of its name.
func (w *Workload) Hide(now time.Time) {
	w.Hidden, w.changes.Meta = true, true
	if w.DeletedAt.IsZero() {
		w.DeletedAt = now
	}
	for _, p := range slices.Clone(w.pods) {
		w.removePod(p, now)
	}
}

// adopt changes the policy, on which the indexes depend.
func (w *Workload) adopt(policy Policy, now time.Time) {
	retargeted := policy.Target != w.Policy.Target
	retold := policy.Lease != w.Policy.Lease || policy.MaxPerPod != w.Policy.MaxPerPod
	refiled := w.judged.Items()
	// The step timeout is all that dueOf reads of the policy.
	if policy.StepTimeout != w.Policy.StepTimeout {
		refiled = slices.Collect(maps.Values(w.runs))
	}
	for _, r := range refiled {
		w.unindex(r)
	}
	w.Policy, w.changes.Meta, w.stirred = policy, true, true
	for _, r := range refiled {
		w.index(r)
	}
	if retold {
		for _, p := range w.pods {
			w.notify(Notice{Pod: p})
		}
	}
	if retargeted {
		w.clearGate(now)
	}
}

func (w *Workload) declarePod(d PodDeclaration, now time.Time) {
	p := w.podByUID[d.UID]
	if p == nil {
		p = &Pod{UID: d.UID, Name: d.Name, Revision: d.Revision, Terms: d.Terms, Phase: Accepting}
		w.addPod(p)
		w.podChanged(p)
	}
	if p.Phase == Closed {
		return
	}
	w.setReady(p, d.Ready)
	p.agentDown = d.AgentDown
	w.declareDrain(p, d, now)
	switch {
	case d.Ended:
		w.shut(p, ReasonPodFailed, now)
	case d.Force && p.Phase == Draining:
		w.shut(p, p.Reason, now)
	case d.AgentDown && !p.connected:
		// A connected sidecar knows better, and sooner, than the controller's cache.
		w.lose(p, p.runs.Items(), Crashed, now)
	}
	w.advance(p, now)
}

func (w *Workload) declareDrain(p *Pod, d PodDeclaration, now time.Time) {
	if d.NoWait && !p.NoWait {
		p.NoWait = true
		w.podChanged(p)
	}
	// An older controller declared PreStop with no regard to what admission left of the grace period.
	if preStop := d.Terms.PreStop; preStop > 0 && preStop < p.Terms.PreStop {
		p.Terms.PreStop = preStop
		w.podChanged(p)
	}
	if d.Drain != "" && p.Phase == Accepting {
		if d.Drain == ReasonRollout {
			w.joinWave(now)
		}
		w.beginDrain(p, d.Drain, now)
	}
	if d.Terminating && !p.CutoffKnown {
		if cutoff := now.Add(d.CutoffIn); p.Cutoff.IsZero() || cutoff.Before(p.Cutoff) {
			p.Cutoff = cutoff
		}
		p.CutoffKnown = true
		w.beginDrain(p, ReasonTerminated, now)
	}
}

func (w *Workload) removePod(p *Pod, now time.Time) {
	w.shut(p, ReasonPodGone, now)
	delete(w.podByUID, p.UID)
	w.pods = slices.DeleteFunc(w.pods, func(other *Pod) bool { return other == p })
	w.changes.GonePods = append(w.changes.GonePods, p)
}
