package state

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// Declare takes in what the controller knows.
func (w *Workload) Declare(d run.Declaration, now time.Time) {
	if d.Deleted != !w.DeletedAt.IsZero() {
		w.DeletedAt, w.changes.Meta = time.Time{}, true
		if d.Deleted {
			w.DeletedAt = now
		}
	}
	if !d.Deleted && !reflect.DeepEqual(d.Policy, w.Policy) {
		w.setPolicy(d.Policy, now)
	}
	for _, pod := range d.Pods {
		w.declarePod(pod, now)
	}
	for _, uid := range d.Gone {
		if p := w.podByUID[uid]; p != nil {
			w.removePod(p, now)
		}
	}
	// A pod that has just turned ready takes its runs now. Otherwise the View in the reply would show no run on
	// trial, and the controller would begin the next wave.
	if w.needsDispatch {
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

// setPolicy files again the runs whose place in the indexes depends on the policy.
func (w *Workload) setPolicy(policy run.Policy, now time.Time) {
	retargeted := policy.Target != w.Policy.Target
	retold := policy.Lease != w.Policy.Lease || policy.MaxPerPod != w.Policy.MaxPerPod
	refiled := w.triedOnNewCode.Items()
	// The step timeout is all that dueOf reads of the policy.
	if policy.StepTimeout != w.Policy.StepTimeout {
		refiled = slices.Collect(maps.Values(w.runs))
	}
	for _, r := range refiled {
		w.unindex(r)
	}
	w.Policy, w.changes.Meta, w.needsDispatch = policy, true, true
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

func (w *Workload) declarePod(d run.PodDeclaration, now time.Time) {
	p := w.podByUID[d.UID]
	if p == nil {
		p = &Pod{UID: d.UID, Name: d.Name, Revision: d.Revision, Settings: d.Settings, Phase: run.Accepting}
		w.addPod(p)
		w.podChanged(p)
	}
	if p.Phase == run.Closed {
		return
	}
	w.setReady(p, d.Ready)
	p.agentDown = d.AgentDown
	w.declareDrain(p, d, now)
	switch {
	case d.Ended:
		w.fenceAndClose(p, run.ReasonPodFailed, now)
	case d.Force && p.Phase == run.Draining:
		w.fenceAndClose(p, p.Reason, now)
	case d.AgentDown && !p.connected:
		// A connected sidecar knows better, and sooner, than the controller's cache.
		w.lose(p, p.runs.Items(), Crashed, now)
	}
	w.advance(p, now)
}

func (w *Workload) declareDrain(p *Pod, d run.PodDeclaration, now time.Time) {
	if d.NoWait && !p.NoWait {
		p.NoWait = true
		w.podChanged(p)
	}
	// An older controller declared PreStop with no regard to what admission left of the grace period.
	if preStop := d.Settings.PreStop; preStop > 0 && preStop < p.Settings.PreStop {
		p.Settings.PreStop = preStop
		w.podChanged(p)
	}
	if d.Drain != "" && p.Phase == run.Accepting {
		if d.Drain == run.ReasonRollout {
			w.joinWave(now)
		}
		w.beginDrain(p, d.Drain, now)
	}
	if d.Terminating && !p.CutoffKnown {
		if cutoff := now.Add(d.CutoffIn); p.Cutoff.IsZero() || cutoff.Before(p.Cutoff) {
			p.Cutoff = cutoff
		}
		p.CutoffKnown = true
		w.beginDrain(p, run.ReasonTerminated, now)
	}
}

func (w *Workload) removePod(p *Pod, now time.Time) {
	w.fenceAndClose(p, run.ReasonPodGone, now)
	delete(w.podByUID, p.UID)
	w.pods = slices.DeleteFunc(w.pods, func(other *Pod) bool { return other == p })
	w.changes.GonePods = append(w.changes.GonePods, p)
}
