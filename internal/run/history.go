package run

import (
	"strconv"
	"time"
)

// MaxHistory is how many of a run's latest transitions are kept.
const MaxHistory = 100

// Transition is a change of a run's state or owner. Its JSON is a stored format.
type Transition struct {
	// N counts the run's transitions from 1.
	N     int64     `json:"n"`
	At    time.Time `json:"at"`
	State State     `json:"state"`
	Cause Cause     `json:"cause,omitzero"`
	// After is what took the run from its last owner, where the state does not say.
	After Departure `json:"after,omitzero"`
	// Pod is the owner, if the state is Running.
	Pod         string `json:"pod,omitzero"`
	Epoch       int64  `json:"epoch"`
	Checkpoints int64  `json:"checkpoints"`
}

// Departure is how a live run left a pod.
type Departure string

// The values of Departure.
const (
	AfterHandoff   Departure = "Handoff"
	AfterCrash     Departure = "Crash"
	AfterTimeout   Departure = "StepTimeout"
	AfterRejection Departure = "Rejection"
	// AfterFencing covers the rest: a lost pod, the end of a drain, an effect that could not begin.
	AfterFencing Departure = "Fencing"
)

// Entry is a Transition to store.
type Entry struct {
	Run string
	Transition
}

// PartHistory starts the name of each part that holds a Transition.
const PartHistory = "history\n"

// Part names where the transition is stored, in place of an old one.
func (t Transition) Part() string { return PartHistory + strconv.FormatInt(t.N%MaxHistory, 10) }

// chronicle notes the state that a run has just entered.
func (w *Workload) chronicle(r *Run) {
	r.Transitions++
	entry := Entry{r.ID, Transition{
		N: r.Transitions, At: r.Since, State: r.State, Cause: r.Cause, After: r.departure, Epoch: r.Epoch, Checkpoints: r.Checkpoints,
	}}
	if r.departure = ""; r.State == Running {
		entry.Pod = r.Pod
	}
	w.changes.History = append(w.changes.History, entry)
}
