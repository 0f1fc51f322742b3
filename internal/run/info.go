package run

import "time"

// Info is what callers are told of a run.
type Info struct {
	ID             string         `json:"id"`
	Handler        string         `json:"handler"`
	State          State          `json:"state"`
	Cause          Cause          `json:"cause,omitzero"`
	Epoch          int64          `json:"epoch"`
	Checkpoints    int64          `json:"checkpoints"`
	Handoffs       int            `json:"handoffs"`
	Crashes        int            `json:"crashes"`
	Created        time.Time      `json:"created"`
	Since          time.Time      `json:"since"`
	Repeated       int            `json:"repeated"`
	Pod            string         `json:"pod,omitzero"`
	Key            string         `json:"key,omitzero"`
	Deadline       time.Time      `json:"deadline,omitzero"`
	Awaits         string         `json:"awaits,omitzero"`
	UnknownEffects []string       `json:"unknownEffects,omitempty"`
	Questions      []QuestionInfo `json:"questions,omitempty"`
	UntakenSignals []Signal       `json:"untakenSignals,omitempty"`
	Mismatch       *Mismatch      `json:"mismatch,omitempty"`
}

// QuestionInfo describes an open question. Only those who may read payloads get Payload and Rejected.
type QuestionInfo struct {
	Question
	Payload *string `json:"payload,omitempty"`
}

// Question is an open question. Its text and its answer are parts of the run. Its JSON is a stored format.
type Question struct {
	Key   string    `json:"key"`
	Asked time.Time `json:"asked"`
	// Until is when it times out, if it does.
	Until time.Time `json:"until,omitzero"`
	// Rejected is why the agent could not use the last answer. Like a payload, it is run data.
	Rejected string `json:"rejected,omitzero"`
}

// Signal identifies a message to a run. A second one with the same name and ID is a duplicate, or else a conflict.
type Signal struct {
	Name string `json:"name"`
	ID   string `json:"id,omitzero"`
}

// Mismatch names an effect or a question whose key came again with other content. The stored
// receipt or answer belongs to the first content, so the run is Held and not given it.
type Mismatch struct {
	Kind MismatchKind `json:"kind"`
	Key  string       `json:"key"`
}

// MismatchKind says what a Mismatch's key names.
type MismatchKind string

// The values of MismatchKind.
const (
	OfEffect   MismatchKind = "effect"
	OfQuestion MismatchKind = "question"
)
