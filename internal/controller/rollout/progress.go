package rollout

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/budget"
	"github.com/agentdrain/agentdrain/internal/run"
)

// verdict is the reason and message of a condition. A message holds no running clock, which
// would make a write of every pass.
type verdict struct{ reason, message string }

func because(reason, format string, args ...any) *verdict {
	return &verdict{reason: reason, message: fmt.Sprintf(format, args...)}
}

func (v *verdict) stalls() bool {
	return slices.Contains([]string{
		v1alpha1.ReasonInvalidTemplate, v1alpha1.ReasonRunsRejected, v1alpha1.ReasonRunsStranded,
		v1alpha1.ReasonProgressDeadlineExceeded, v1alpha1.ReasonWrongDatabase,
	}, v.reason)
}

// findHold says why the rollout must stay where it is, if it must.
func (p *planner) findHold() *verdict {
	underway := len(p.seen.old) > 0 || p.stable != p.Target
	if stall := p.findRunStall(underway); stall != nil {
		return stall
	}
	nothingUpdated := len(p.seen.updated) == 0 && p.replicas > 0
	if p.Workload.Spec.Rollout.Paused && (len(p.seen.old) > 0 || (underway && nothingUpdated)) {
		return because(v1alpha1.ReasonPaused, `The rollout is paused with %d of %d pods updated. To go on: %s`,
			len(p.seen.updated), p.replicas,
			p.plugin("rollout resume %s", p.Workload.Name))
	}
	if p.Refusal != nil && p.Refusal.Kind != NoRoom {
		return p.refused()
	}
	return nil
}

func (p *planner) findRunStall(underway bool) *verdict {
	if p.View == nil {
		last := p.lastStall()
		if last != nil && (last.Reason == v1alpha1.ReasonRunsRejected || last.Reason == v1alpha1.ReasonRunsStranded) {
			return &verdict{reason: last.Reason, message: last.Message}
		}
		return nil
	}
	gate, limit := p.View.Gate, p.Workload.Spec.Rollout.MaxRejected
	// A run can be rejected after the last old pod has gone. It is then Held.
	if gate.Rejected > scaled(limit, gate.Handoffs, false) && (underway || p.View.Held.Count > 0) {
		return because(v1alpha1.ReasonRunsRejected,
			"Revision %s rejected %d of %s, which is past rollout.maxRejected (%s). See why (%s), and apply a fix or go back: %s",
			p.Target, gate.Rejected, plural(gate.Handoffs, "handoff"), limit,
			p.kubectl("logs -l %s=%s,%s=%s", v1alpha1.WorkloadLabel, p.Workload.Name, v1alpha1.RevisionLabel, p.Target), p.undoCommand())
	}
	if underway {
		return p.stranded()
	}
	return nil
}

func (p *planner) stranded() *verdict {
	if p.View.Stranded.Count == 0 {
		return nil
	}
	return because(v1alpha1.ReasonRunsStranded,
		"Revision %s cannot resume the checkpoints of %s. Add their version to runs.alsoResumes, or let older code finish them.",
		p.Target, nameRuns(p.View.Stranded))
}

func (p *planner) refused() *verdict {
	if p.Refusal.Kind == Invalid {
		return because(v1alpha1.ReasonInvalidTemplate,
			"No pod can be made from spec.template, so running pods are left as they are. Correct this: %s", clip(p.Refusal.Message, maxQuoted))
	}
	return because(v1alpha1.ReasonPodsRefused, "The API server refuses new pods: %s", clip(p.Refusal.Message, maxQuoted))
}

func (p *planner) wrongDatabase() *verdict {
	return because(v1alpha1.ReasonWrongDatabase, "%s", clip(p.WrongDatabase, maxQuoted))
}

// findWave says what the last wave still waits for, if anything.
func (p *planner) findWave() *verdict {
	if p.View == nil {
		return nil
	}
	// By name, so that the message does not change with the pods' loads.
	for _, m := range slices.SortedFunc(slices.Values(p.seen.leaving), byName) {
		if m.view.Moving.Count > 0 {
			return because(v1alpha1.ReasonWaitingForHandoff,
				"Pod %s has yet to hand off %s. A run moves at its next checkpoint, once another pod has room. To stop waiting, and repeat the steps in flight: %s",
				m.Name, nameRuns(withoutPods(m.view.Moving)), p.forceCommand(m.Name))
		}
	}
	if trial := p.View.OnTrial; trial.Count > 0 {
		return because(v1alpha1.ReasonWaitingForAcceptance,
			"Revision %s has yet to checkpoint or finish %s. If it cannot, apply a fix, or go back: %s", p.Target, nameRuns(trial), p.undoCommand())
	}
	return nil
}

// findWait says why the workload is not Ready, if it is not.
func (p *planner) findWait() *verdict {
	settled := len(p.seen.old) == 0 && len(p.seen.updated) == p.replicas && p.seen.available() == p.replicas
	switch {
	case p.hold != nil:
		return p.hold
	case p.WrongDatabase != "" && (p.Workload.Spec.HasSidecar() || p.needsLedger(settled)):
		return p.wrongDatabase()
	case p.Refusal != nil:
		return p.refused()
	case p.View == nil && p.needsLedger(settled):
		return because(v1alpha1.ReasonLedgerUnreachable,
			"The ledger does not answer, so no drain begins or ends. Running agents lose nothing. %s", checkLedger)
	case p.wave != nil:
		return p.wave
	case settled:
		return nil
	case p.capped:
		return because(v1alpha1.ReasonWaitingForDrains,
			"%s, and rollout.maxDraining allows no more than %d to drain at once. The Drained condition names them.", p.tally(), p.draining)
	}
	for _, m := range slices.SortedFunc(slices.Values(p.seen.updated), byName) {
		if !m.Ready {
			return because(v1alpha1.ReasonWaitingForPods, "%s. Pod %s is not ready%s. To see why: %s",
				p.tally(), m.Name, aside(m.Problem), p.kubectl("describe pod %s", m.Name))
		}
	}
	return because(v1alpha1.ReasonReplacingPods, "%s.", p.tally())
}

// needsLedger reports whether Ready depends on what only the ledger knows.
func (p *planner) needsLedger(settled bool) bool {
	spec := &p.Workload.Spec
	if !settled {
		return spec.HasSidecar() || slices.ContainsFunc(p.seen.old, func(m member) bool { return !m.signal() })
	}
	return (spec.Drain.Mode == v1alpha1.Handoff && p.stable != p.Target && p.replicas > 0) ||
		slices.ContainsFunc(p.seen.leaving, func(m member) bool { return m.Settings.Mode == run.ModeHandoff && !m.Terminating })
}

func (p *planner) tally() string {
	return fmt.Sprintf("%d of %d pods are updated and available, with %s left",
		count(p.seen.updated, isReady), p.replicas, plural(len(p.seen.old), "old pod"))
}

// timeWait applies rollout.progressDeadline to a wait, and returns when the deadline began to count.
func (p *planner) timeWait(wait *verdict, status *v1alpha1.AgentWorkloadStatus) (*verdict, *metav1.Time) {
	// The user asked for these two waits, and they may rightly last for hours.
	if wait == nil || wait.stalls() || wait.reason == v1alpha1.ReasonPaused || wait.reason == v1alpha1.ReasonWaitingForDrains {
		return wait, nil
	}
	last := &p.Workload.Status
	since := last.LastProgressTime
	if since == nil || progressed(last, status) {
		since = &metav1.Time{Time: p.Now.Truncate(time.Second)}
	}
	spec := &p.Workload.Spec
	allowed := spec.Rollout.ProgressDeadline.Value()
	if wait == p.wave {
		// A sound wave takes one step to leave and one to be accepted, however long a step is.
		allowed = max(allowed, 2*budget.Of(spec).SafePoint())
	}
	// A stored time has lost its fraction of a second.
	if p.reached(since.Add(allowed + time.Second)) {
		wait = because(v1alpha1.ReasonProgressDeadlineExceeded, "No progress for %s. %s", v1alpha1.NewDuration(allowed), wait.message)
	}
	return wait, since
}

func progressed(last, now *v1alpha1.AgentWorkloadStatus) bool {
	return now.ObservedGeneration != last.ObservedGeneration ||
		now.UpdatedReplicas > last.UpdatedReplicas ||
		now.AvailableReplicas > last.AvailableReplicas ||
		now.Replicas-now.UpdatedReplicas < last.Replicas-last.UpdatedReplicas
}

// nextStable promotes the target once it has real pods, and no run is left that could yet reject it.
func (p *planner) nextStable(ready bool) string {
	resumes := p.resumes()
	mayHandOff := func(m member) bool {
		return m.Revision != p.Target && m.Settings.Mode == run.ModeHandoff && m.view.Load > 0 &&
			slices.Contains(resumes, m.Settings.CheckpointVersion)
	}
	switch {
	case ready && p.replicas > 0 && !slices.ContainsFunc(p.seen.leaving, mayHandOff):
		return p.Target
	case p.Workload.Status.StableRevision == "" && p.seen.serving() == 0:
		return ""
	default:
		return p.stable
	}
}
