package run

import (
	"regexp"
	"strings"
)

// Trace is the W3C trace context that a run was created in.
type Trace struct {
	Parent string `json:"traceparent"`
	State  string `json:"tracestate,omitzero"`
}

var (
	traceParent = regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)
	// The standard asks that 512 characters be passed on.
	traceState = regexp.MustCompile(`^[\t -~]{0,512}$`)
)

// NewTrace drops what is malformed, as the standard says to: a caller's bad header must not refuse a run.
func NewTrace(parent, state string) Trace {
	if !traceParent.MatchString(parent) || strings.HasPrefix(parent, "ff") ||
		strings.Trim(parent[3:35], "0") == "" || strings.Trim(parent[36:52], "0") == "" {
		return Trace{}
	}
	if !traceState.MatchString(state) {
		state = ""
	}
	return Trace{parent, state}
}
