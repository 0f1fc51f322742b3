package rollout

import (
	"time"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

// longWait is how long a run may wait for a pod before RunsHealthy says so.
const longWait = time.Minute

// runHealth has the reason of the first trouble, and the messages of all. A run may stay Held
// for days, and must not hide the others.
func (p *planner) runHealth() *verdict {
	if p.WrongDatabase != "" {
		return p.wrongDatabase()
	}
	if p.View == nil {
		return because(v1alpha1.ReasonLedgerUnreachable, "The ledger does not answer. %s", checkLedger)
	}
	var health *verdict
	for _, trouble := range []*verdict{p.held(), p.stranded(), p.unhandled(), p.hung(), p.waiting()} {
		if health == nil {
			health = trouble
		} else if trouble != nil {
			health.message += " " + trouble.message
		}
	}
	if health == nil {
		return because(v1alpha1.ReasonNoRunStuck, "No run is Held or hung, lacks a handler, or has waited long for a pod.")
	}
	return health
}

func (p *planner) held() *verdict {
	if p.View.Held.Count == 0 {
		return nil
	}
	return because(v1alpha1.ReasonRunsHeld,
		"Held: %s. A rejected run goes on with the next revision. Resolve an unknown effect, describe a mismatch to see its key, and retry or cancel any other. To list them, run `%s`.",
		nameRuns(p.View.Held), p.plugin("runs %s --state Held", p.Workload.Name))
}

func (p *planner) unhandled() *verdict {
	if p.View.Unhandled.Count == 0 {
		return nil
	}
	return because(v1alpha1.ReasonRunsUnhandled,
		"No pod has the handler of %s. Deploy code that registers it or, if the name is mistyped, cancel them. To list them, run `%s`.",
		nameRuns(p.View.Unhandled), p.plugin("runs %s --state Pending", p.Workload.Name))
}

func (p *planner) hung() *verdict {
	if p.View.Hung.Count == 0 {
		return nil
	}
	return because(v1alpha1.ReasonRunsHung,
		"A step has lasted far longer than the profile allows in %s. Read the pod's log. If the step is stuck, cancel the run, "+
			"or set runs.stepTimeout to have such steps cut off. If it is only slow, correct spec.profile.", nameRuns(p.View.Hung))
}

func (p *planner) waiting() *verdict {
	if p.View.Waiting.Count == 0 || !p.reached(p.Now.Add(longWait-p.View.WaitingFor)) {
		return nil
	}
	return because(v1alpha1.ReasonRunsWaiting, "No ready pod has room for %s, and the first has waited over %s. Raise runs.maxPerPod, or add a pod: %s",
		nameRuns(p.View.Waiting), v1alpha1.NewDuration(longWait),
		p.kubectl("scale agentworkload %s --replicas %d", p.Workload.Name, p.replicas+1))
}
