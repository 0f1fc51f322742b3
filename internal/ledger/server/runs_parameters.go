package server

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/agentdrain/agentdrain/internal/run"
)

// parametersOf lists the query parameters that each call of the runs API takes.
var parametersOf = map[string][]string{
	"list":    {"state", "key", "limit", "continue"},
	"show":    {"run", "wait"},
	"history": {"run"},
	"drains":  {"limit"},
	"read":    {"run", "part", "key", "name", "id"},
	"submit":  {"run", "handler", "key", "expected", "deadline", "traceparent", "tracestate"},
	"signal":  {"run", "name", "id"},
	"answer":  {"run", "key"},
	"cancel":  {"run"},
	"retry":   {"run", "deadline", "anyway", "all", "cause"},
	"resolve": {"run", "outcome", "key"},
	"stop":    {"pod", "all"},
	"purge":   {"run", "all"},
}

// checkParameters refuses a parameter that the call does not take. If a filter were ignored, the
// call would show, retry or purge more runs than its caller meant.
func checkParameters(verb string, query url.Values) error {
	known := parametersOf[verb]
	for _, name := range slices.Sorted(maps.Keys(query)) {
		// Kubernetes clients add "timeout" to every request when they are given --request-timeout.
		if name == "timeout" || slices.Contains(known, name) {
			continue
		}
		if len(known) == 0 {
			return run.Errorf(run.CodeInvalid, "%s has no parameter %.64q: it takes none", verb, name)
		}
		return run.Errorf(run.CodeInvalid, "%s has no parameter %.64q: it takes %s", verb, name, strings.Join(known, ", "))
	}
	return nil
}
