package run

import "time"

// maxListedSignals bounds Info.UntakenSignals.
const maxListedSignals = 100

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

// Info describes the run to a caller. It holds no run data.
func (r *Run) Info() Info {
	info := Info{
		ID: r.ID, Handler: r.Handler, State: r.State, Cause: r.Cause, Epoch: r.Epoch,
		Checkpoints: r.Checkpoints, Handoffs: r.Handoffs, Crashes: r.Crashes,
		Created: r.Created, Since: r.Since, Repeated: r.Repeated, Pod: r.Pod,
		Key: r.Key, Deadline: r.Deadline, Awaits: r.Awaits, UnknownEffects: r.unknownEffects(),
		UntakenSignals: r.untakenSignals(), Mismatch: r.Mismatch,
	}
	for _, open := range r.Questions.Open {
		open.Rejected = ""
		info.Questions = append(info.Questions, QuestionInfo{Question: open})
	}
	return info
}

func (r *Run) untakenSignals() (untaken []Signal) {
	// A signal that woke the run is taken only once a handler has been called with it.
	if woken := r.Woken; woken != nil && !woken.TimedOut && r.WokenAtEpoch == r.Epoch {
		untaken = append(untaken, woken.Signal)
	}
	return append(untaken, r.Mail[:min(len(r.Mail), maxListedSignals-len(untaken))]...)
}
