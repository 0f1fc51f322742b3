package agentdrain

import (
	"errors"
	"fmt"
)

// ErrStopped says that this process no longer has the run, and that its handler should return.
// The errors that say why all wrap it.
var ErrStopped = errors.New("agentdrain: the run is no longer here")

var (
	// ErrHandedOff says that the checkpoint is stored, and that another pod goes on from it.
	ErrHandedOff = fmt.Errorf("%w: it was handed off", ErrStopped)
	// ErrParked says that the run waits on no pod, for a signal or an answer.
	ErrParked = fmt.Errorf("%w: it is parked", ErrStopped)
	// ErrCancelled says that the run was cancelled, or passed its deadline.
	ErrCancelled = fmt.Errorf("%w: it was cancelled", ErrStopped)
	// ErrFenced says that the run was taken away between checkpoints.
	ErrFenced = fmt.Errorf("%w: it was fenced", ErrStopped)
)

// ErrTimedOut says that a question has closed with no answer.
var ErrTimedOut = errors.New("agentdrain: the question timed out")

// These match an *Error by its code, with errors.Is.
var (
	// ErrRefused says that this pod is draining or full. Another may take the run.
	ErrRefused = &Error{Code: "refused"}
	// ErrUnavailable says that the sidecar or the ledger could not be reached. The call may be repeated.
	ErrUnavailable = &Error{Code: "unavailable"}
	ErrNotFound    = &Error{Code: "not_found"}
	ErrTooLarge    = &Error{Code: "too_large"}
	// ErrExpired says that a thread had a previous turn, and that retention has removed it. It is not ErrNotFound.
	ErrExpired = &Error{Code: "expired"}
	// ErrConflict says that an ID was used for something else, or that the run's state does not allow the call.
	ErrConflict = &Error{Code: "conflict"}
	errFenced   = &Error{Code: "fenced"}
)

// Error is a refusal by the sidecar or the ledger.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Status is the HTTP status that suits it.
	Status int `json:"-"`
}

func (e *Error) Error() string { return "agentdrain: " + e.Message }

// Is matches any *Error with the same code.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// RunError is the outcome of a run that ended without a result.
type RunError struct {
	Info
	// Message is the handler's error, if it returned one.
	Message string
}

func (e *RunError) Error() string {
	text := fmt.Sprintf("agentdrain: run %q is %s", e.ID, e.State)
	if e.Message != "" {
		return text + ": " + e.Message
	}
	if e.Cause != "" {
		return text + ": " + e.Cause
	}
	return text
}
