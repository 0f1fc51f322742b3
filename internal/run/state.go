package run

// State is where a run stands.
type State string

// The values of State.
const (
	Pending   State = "Pending"
	Running   State = "Running"
	Parked    State = "Parked"
	Held      State = "Held"
	Succeeded State = "Succeeded"
	Failed    State = "Failed"
	Cancelled State = "Cancelled"
)

// States lists them all.
var States = []State{Pending, Running, Parked, Held, Succeeded, Failed, Cancelled}

// Ended reports whether the run has its outcome.
func (s State) Ended() bool { return s == Succeeded || s == Failed || s == Cancelled }

// Cause says why a run is Held, why it failed, or why it stays Pending.
type Cause string

// The values of Cause.
const (
	// CauseHandler is a failure that the agent itself reported.
	CauseHandler Cause = "HandlerFailed"
	// CauseCrashLoop is maxCrashes deaths of the agent in a row.
	CauseCrashLoop Cause = "CrashLoop"
	// CauseStepTimeout is maxCrashes steps in a row that passed runs.stepTimeout.
	CauseStepTimeout Cause = "StepTimeout"
	// CauseInterrupted is the loss of an owner, under a resume policy other than Automatic.
	CauseInterrupted Cause = "Interrupted"
	// CauseRejected is a failure on new code with no old pod to go back to.
	CauseRejected Cause = "Rejected"
	// CauseUnknownEffect is a side effect that may or may not have happened, and may not be repeated.
	CauseUnknownEffect Cause = "UnknownEffect"
	// CauseMismatch is an effect or a question whose key came again with other content.
	CauseMismatch Cause = "Mismatch"
	// CauseNoHandler is never stored. It describes a Pending run whose handler no pod has.
	CauseNoHandler Cause = "NoHandler"
	// CauseRestored is a return from a backup. The run may since have made effects that the backup does not know of.
	CauseRestored Cause = "Restored"
	// CauseStopped is an operator's emergency stop.
	CauseStopped  Cause = "Stopped"
	CauseDeadline Cause = "DeadlineExceeded"
)
