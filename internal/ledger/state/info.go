package state

import "github.com/agentdrain/agentdrain/internal/run"

// maxListedSignals bounds Info.UntakenSignals.
const maxListedSignals = 100

// Info describes the run to a caller. It holds no run data.
func (r *Run) Info() run.Info {
	info := run.Info{
		ID: r.ID, Handler: r.Handler, State: r.State, Cause: r.Cause, Epoch: r.Epoch,
		Checkpoints: r.Checkpoints, Handoffs: r.Handoffs, Crashes: r.Crashes,
		Created: r.Created, Since: r.Since, Repeated: r.Repeated, Pod: r.Pod,
		Key: r.Key, Deadline: r.Deadline, Awaits: r.Awaits, UnknownEffects: r.unknownEffects(),
		UntakenSignals: r.untakenSignals(), Mismatch: r.Mismatch,
	}
	for _, open := range r.Questions.Open {
		open.Rejected = ""
		info.Questions = append(info.Questions, run.QuestionInfo{Question: open})
	}
	return info
}

func (r *Run) untakenSignals() (untaken []run.Signal) {
	// A signal that woke the run is taken only once a handler has been called with it.
	if woken := r.Woken; woken != nil && !woken.TimedOut && r.WokenAtEpoch == r.Epoch {
		untaken = append(untaken, woken.Signal)
	}
	return append(untaken, r.Mail[:min(len(r.Mail), maxListedSignals-len(untaken))]...)
}
