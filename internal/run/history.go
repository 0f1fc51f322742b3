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

// PartHistory starts the name of each part that holds a Transition.
const PartHistory = "history\n"

// Part names the part that stores the transition. The names go round, so a new one replaces the oldest.
func (t Transition) Part() string { return PartHistory + strconv.FormatInt(t.N%MaxHistory, 10) }
