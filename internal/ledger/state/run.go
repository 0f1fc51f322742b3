package state

import (
	"strings"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// Run is the ledger's record of a run, without its payloads. Its JSON is a stored format.
type Run struct {
	ID      string `json:"id"`
	Handler string `json:"handler"`
	// Created rises strictly within a workload, so it also orders runs.
	Created time.Time `json:"created"`
	// Expected is the running time that the caller declared, if any.
	Expected time.Duration `json:"expected,omitzero"`
	Deadline time.Time     `json:"deadline,omitzero"`
	Trace    run.Trace     `json:"trace,omitzero"`
	// Key names the run's thread, and Place orders it there.
	Key   string    `json:"key,omitzero"`
	Place time.Time `json:"place,omitzero"`
	// Bookmark is what the run will leave to its thread. Bookmarked stays set after it has.
	Bookmark   string `json:"bookmark,omitzero"`
	Bookmarked bool   `json:"bookmarked,omitzero"`

	State run.State `json:"state"`
	Cause run.Cause `json:"cause,omitzero"`
	// Since is when the run entered its state, and Active its running time before that.
	Since  time.Time     `json:"since"`
	Active time.Duration `json:"active,omitzero"`

	// Epoch rises with every claim. Owner is the UID of a Running run's pod.
	Epoch int64  `json:"epoch"`
	Owner string `json:"owner,omitzero"`
	// Pod is the name of its latest owner.
	Pod string `json:"pod,omitzero"`
	// Last is the latest write. HandoffReceipt is the latest write that released the run. It is kept apart,
	// because the old owner may ask for that reply again after the successor has written.
	Last           writeReceipt `json:"last,omitzero"`
	HandoffReceipt writeReceipt `json:"parting,omitzero"`

	Checkpoints int64    `json:"checkpoints,omitzero"`
	Checkpoint  Snapshot `json:"checkpoint,omitzero"`
	// Version is the checkpointVersion of the pod that wrote the checkpoint.
	Version string `json:"version,omitzero"`

	// Revision is the code that the run last made progress on. On any other it is OnTrial.
	Revision string `json:"revision,omitzero"`
	OnTrial  bool   `json:"onTrial,omitzero"`
	// RejectedBy lists the revisions that the run failed its trial on.
	RejectedBy []string `json:"rejectedBy,omitempty"`
	// Blames says that the Gate counts this run as rejected by the target revision. That is withdrawn if the run
	// fails on its old code too.
	Blames bool `json:"blames,omitzero"`

	// Crashes and Timeouts count interruptions since the last checkpoint with changed state.
	Crashes  int `json:"crashes,omitzero"`
	Timeouts int `json:"timeouts,omitzero"`
	// GroupSize is how many suspects of killing the agent may share a pod with this one. It is zero for any other run.
	GroupSize int `json:"groupSize,omitzero"`
	// FailedInDrain says that the step in flight has failed on a pod that was ending, and is on its second try.
	FailedInDrain bool `json:"failedInDrain,omitzero"`
	Handoffs      int  `json:"handoffs,omitzero"`
	// MidStep says that the run last left a pod between checkpoints. Repeated counts the resumes after that.
	MidStep  bool `json:"midStep,omitzero"`
	Repeated int  `json:"repeated,omitzero"`
	// Rewound says that the run left of its own accord, but goes on from an earlier checkpoint.
	Rewound bool `json:"rewound,omitzero"`

	Transitions int64 `json:"transitions,omitzero"`

	Intents []Intent `json:"intents,omitempty"`
	// Effects counts receipts.
	Effects int `json:"effects,omitzero"`
	// Redone has an effect's key once for each time that an operator let it be made anew with other arguments.
	Redone   []string      `json:"redone,omitempty"`
	Mismatch *run.Mismatch `json:"mismatch,omitempty"`

	Questions Questions `json:"questions,omitzero"`

	// Awaits is the signal that the run has parked for, until WakeAt if that is set. Woken
	// stands until the next checkpoint, so that a crash does not lose it.
	Awaits       string       `json:"awaits,omitzero"`
	WakeAt       time.Time    `json:"wakeAt,omitzero"`
	Woken        *Wake        `json:"woken,omitempty"`
	WokenAtEpoch int64        `json:"wokenAtEpoch,omitzero"`
	Mail         []run.Signal `json:"mail,omitempty"`
	Signals      int          `json:"signals,omitzero"`

	Stream   Stream `json:"stream,omitzero"`
	LogBytes int64  `json:"logBytes,omitzero"`
	// EndBytes is the size of its input and its results.
	EndBytes int64 `json:"endBytes,omitzero"`
	Purging  bool  `json:"purging,omitzero"`

	// stored is the row as the store has it, and is nil for a new run.
	stored           *Stored
	dirty, forgotten bool
	departure        run.Departure
	// behind says that an earlier run of its thread has yet to end.
	behind bool
	// progress is when the step in flight began. due is when the run's next timer fires.
	progress time.Time
	due      time.Time
	class    class
	// handedOff is when a checkpoint released the run, until its next claim.
	handedOff time.Time
	// New effects wait until pausedUntil. From settledAt the run may leave with no further checkpoint.
	pausedUntil, settledAt time.Time
	// askedToLeave is when the run first put off leaving a process that is stopping.
	askedToLeave time.Time
}

// Stored is what a run's row held before a change. The store checks Epoch inside the write.
type Stored struct {
	Epoch int64
	State run.State
}

// Snapshot identifies a payload without holding it.
type Snapshot struct {
	Size   int64  `json:"size,omitzero"`
	Digest string `json:"digest,omitzero"`
}

// age is the time that the run has spent running, on all its pods.
func (r *Run) age(now time.Time) time.Duration {
	if r.State == run.Running {
		return r.Active + now.Sub(r.Since)
	}
	return r.Active
}

func (r *Run) enter(state run.State, cause run.Cause, now time.Time) {
	r.Active = r.age(now)
	r.State, r.Cause, r.Since = state, cause, now
}

// class is everything about a run that decides which pods can take it. Runs of one class share a queue, so if the
// first has no pod, none has.
type class struct {
	handler, version, rejectedBy string
	groupSize                    int
}

func (r *Run) currentClass() class {
	return class{handler: r.Handler, version: r.Version, rejectedBy: strings.Join(r.RejectedBy, " "), groupSize: r.GroupSize}
}

func (c class) wasRejectedBy(revision string) bool {
	for rejecter := range strings.FieldsSeq(c.rejectedBy) {
		if rejecter == revision {
			return true
		}
	}
	return false
}
