package run

// Revocation is why a run was taken from an owner that may still be working on it.
type Revocation string

// The values of Revocation.
const (
	// Fenced means that the run may go on without this owner.
	Fenced Revocation = "fenced"
	// Withdrawn means that the run has ended: it was cancelled, or passed its deadline.
	Withdrawn Revocation = "cancelled"
)
