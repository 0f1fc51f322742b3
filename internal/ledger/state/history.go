package state

import "github.com/agentdrain/agentdrain/internal/run"

// Entry is a Transition to store.
type Entry struct {
	Run string
	run.Transition
}

// recordTransition adds the state that a run has just entered to its history.
func (w *Workload) recordTransition(r *Run) {
	r.Transitions++
	entry := Entry{r.ID, run.Transition{
		N: r.Transitions, At: r.Since, State: r.State, Cause: r.Cause, After: r.departure, Epoch: r.Epoch, Checkpoints: r.Checkpoints,
	}}
	r.departure = ""
	if r.State == run.Running {
		entry.Pod = r.Pod
	}
	w.changes.History = append(w.changes.History, entry)
}
