package run

import "time"

// MaxSample bounds each list of run IDs in a View.
const MaxSample = 3

// MaxRecords bounds the drain records in a View.
const MaxRecords = 50

// View is the ledger's committed account of a workload. It holds no run data but IDs.
type View struct {
	// Pods lists each declared pod until it is declared gone.
	Pods []PodView `json:"pods"`
	// Runs counts the stored runs in each state.
	Runs map[State]int `json:"runs"`
	Gate Gate          `json:"gate"`
	// Gathering is the number of pods in the latest wave, for as long as more pods may join it. Then it is zero.
	Gathering int `json:"gathering,omitzero"`
	// OnTrial are runs that moved to the target revision, which has not yet accepted them.
	OnTrial Sample `json:"onTrial"`
	// Stranded are Parked or Pending runs whose checkpoints the target revision cannot resume.
	Stranded Sample `json:"stranded"`
	// Held runs need an operator; their samples carry the cause.
	Held Sample `json:"held"`
	// Waiting are runs that lack only a pod, the oldest first. WaitingFor is the longest such wait.
	Waiting    Sample        `json:"waiting"`
	WaitingFor time.Duration `json:"waitingFor"`
	// Unhandled are Pending runs whose handler no pod has. They are not among Waiting.
	Unhandled Sample `json:"unhandled,omitzero"`
	// Hung are Running runs whose step has lasted three times what the profile allows, and a minute at the least.
	Hung     Sample   `json:"hung,omitzero"`
	Observed Observed `json:"observed"`
	// Records are the latest drain records, the oldest first.
	Records []DrainRecord `json:"records"`
}

// Sample is a count of runs, with the first few.
type Sample struct {
	Count int          `json:"count"`
	Runs  []SampledRun `json:"runs,omitempty"`
}

// SampledRun names a run in a message. IDs are users' text.
type SampledRun struct {
	ID string `json:"id"`
	// Pod is the name of the run's owner, if it has one.
	Pod string `json:"pod,omitzero"`
	// Handler is set for a run that waits because no pod has it. It is users' text too.
	Handler string `json:"handler,omitzero"`
	// Cause says why a run is Held, in a word.
	Cause Cause `json:"cause,omitzero"`
}

// Gate counts the handoffs to the target revision, and those of them that it rejected.
type Gate struct {
	Handoffs int `json:"handoffs"`
	Rejected int `json:"rejected"`
}

// PodView is the ledger's account of a pod.
type PodView struct {
	UID   string `json:"uid"`
	Name  string `json:"name"`
	Phase Phase  `json:"phase"`
	// Reason and DrainingSince are set once the pod has left Accepting.
	Reason        Reason    `json:"reason,omitzero"`
	DrainingSince time.Time `json:"drainingSince,omitzero"`
	// Load is the number of runs owned, or the last reading of the pod's gauge.
	Load int `json:"load"`
	// Moving are the runs that a draining pod has yet to hand off. The next wave waits for them, but not for runs
	// that are finishing in place.
	Moving Sample `json:"moving"`
}

// Phase is where a pod stands. It never goes back.
type Phase string

// The values of Phase.
const (
	Accepting Phase = "Accepting"
	Draining  Phase = "Draining"
	// Closed is the only phase in which the controller may delete a pod: it owns no run, and
	// can claim none. A pod whose lease expires goes straight to it.
	Closed Phase = "Closed"
)

// Observed holds timings of real runs. A zero means that none was seen.
type Observed struct {
	// Runs is the number of recent runs behind the percentiles.
	Runs              int           `json:"runs"`
	RunP50            time.Duration `json:"runP50"`
	RunP99            time.Duration `json:"runP99"`
	LongestStep       time.Duration `json:"longestStep"`
	LongestCheckpoint time.Duration `json:"longestCheckpoint"`
}

// DrainRecord accounts for a stopped pod.
type DrainRecord struct {
	// Seq rises by one with each record of a workload.
	Seq      int64  `json:"seq"`
	Pod      string `json:"pod"`
	Revision string `json:"revision"`
	Reason   Reason `json:"reason"`
	// The drain began at Began, the last run left at Emptied, and the pod was closed at Closed.
	Began   time.Time `json:"began"`
	Emptied time.Time `json:"emptied"`
	Closed  time.Time `json:"closed"`
	Tally
}

// Tally counts what became of the runs that a pod admitted in its life. Once the pod is
// closed, Admitted = Finished + Failed + HandedOff + Parked + Cancelled + Orphaned.
type Tally struct {
	Admitted int `json:"admitted"`
	// Finished runs succeeded. Failed ones ended with their handler's error.
	Finished  int `json:"finished"`
	Failed    int `json:"failed"`
	HandedOff int `json:"handedOff"`
	Parked    int `json:"parked"`
	Cancelled int `json:"cancelled"`
	// Orphaned runs left between checkpoints, so their step in flight may repeat.
	Orphaned int `json:"orphaned"`

	Refused        int `json:"refused"`
	UnknownEffects int `json:"unknownEffects"`
}
