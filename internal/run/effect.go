package run

// Recovery is how an effect of unknown outcome may be tried again. With none, it may not.
type Recovery string

// The values of Recovery.
const (
	Idempotent Recovery = "idempotent"
	Reconciled Recovery = "reconcile"
)

// Finding is what is known of an effect's outcome.
type Finding string

// The values of Finding.
const (
	Done    Finding = "done"
	NotDone Finding = "not-done"
	// Unknown is for an owner whose call failed in a way that proves nothing.
	Unknown Finding = "unknown"
	// GiveUp is for an operator who would rather fail the run.
	GiveUp Finding = "fail"
)
