package cli

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// The exit codes, which docs/plugin.md promises to scripts.
const (
	// ExitFailed is any error that has no code of its own.
	ExitFailed = 1
	// ExitUsage is a command line that makes no sense. Nothing was done.
	ExitUsage = 2
	// ExitUnmet means that the command worked and the answer is no: a check failed, or a rollout has stalled.
	ExitUnmet = 3
	// ExitNotFound means that the workload, pod, revision or run does not exist.
	ExitNotFound = 4
	// ExitForbidden means that the caller lacks a right.
	ExitForbidden = 5
	// ExitTimeout means that a wait ran out.
	ExitTimeout = 6
)

type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// withExit gives an error its exit code.
func withExit(code int, err error) error { return exitError{err, code} }

func exitCode(err error) int {
	if coded, ok := errors.AsType[exitError](err); ok {
		return coded.code
	}
	switch {
	case apierrors.IsNotFound(err):
		return ExitNotFound
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return ExitForbidden
	}
	return ExitFailed
}
