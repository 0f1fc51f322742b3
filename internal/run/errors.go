package run

import "fmt"

// Code is the kind of a refusal. Agents see it, so its values are part of the loopback protocol.
type Code string

// The values of Code.
const (
	// CodeFenced says that the writer no longer owns the run.
	CodeFenced Code = "fenced"
	// CodeRefused says that this pod takes no run now, though another may.
	CodeRefused         Code = "refused"
	CodeNotFound        Code = "not_found"
	CodeInvalid         Code = "invalid"
	CodeTooLarge        Code = "too_large"
	CodeConflict        Code = "conflict"
	CodeUnavailable     Code = "unavailable"
	CodeUnauthenticated Code = "unauthenticated"
	CodeForbidden       Code = "forbidden"
)

// Error is a refusal that changed no run.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Expired says that what is not found did exist, and that retention has removed it.
	Expired bool `json:"expired,omitzero"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// NotFound is the error for a run that the workload does not have.
func NotFound(id string) error { return Errorf(CodeNotFound, "there is no run %q", id) }
