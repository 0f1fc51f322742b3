// Package history holds what the chaos suite saw from outside the product, and checks it
// against the product's promises.
package history

import (
	"fmt"
	"slices"

	"github.com/agentdrain/agentdrain/internal/run"
)

// Kind is what an Event reports.
type Kind string

// The values of Kind.
const (
	// Submitted says that the ledger acknowledged a new run.
	Submitted Kind = "submitted"
	// Claimed says that a handler was called, with Value as its state.
	Claimed Kind = "claimed"
	// Wrote comes before a checkpoint is sent. With no Continued, HandedOff or Parked of the
	// same Write after it, its outcome is unknown.
	Wrote     Kind = "wrote"
	Continued Kind = "continued"
	HandedOff Kind = "handed-off"
	Parked    Kind = "parked"
	// Returned comes before a handler returns Value as its result.
	Returned Kind = "returned"
	// Applied says that the destination acted on an effect, and gave the receipt Value.
	Applied Kind = "applied"
	// Received says that an effect returned the receipt Value to a handler.
	Received Kind = "received"
	// Closed says that the controller was told that it may delete Pod.
	Closed Kind = "closed"
	// Fault is there for the reader of a history.
	Fault Kind = "fault"
)

// Event is one observation. Its place in the history is its time.
type Event struct {
	Kind   Kind   `json:"kind"`
	Pod    string `json:"pod,omitzero"`
	Run    string `json:"run,omitzero"`
	Epoch  int64  `json:"epoch,omitzero"`
	Write  int    `json:"write,omitzero"`
	Effect string `json:"effect,omitzero"`
	Value  string `json:"value,omitzero"`
}

func (e Event) acknowledges() bool {
	return e.Kind == Continued || e.Kind == HandedOff || e.Kind == Parked
}

// History is the events of one world, and what its ledger said once the faults were over and
// every pod was closed.
type History struct {
	Events  []Event             `json:"events"`
	Runs    map[string]run.Info `json:"runs"`
	Results map[string]string   `json:"results"`
	Drains  []run.DrainRecord   `json:"drains"`
}

// Promise names a check.
type Promise string

// The values of Promise.
const (
	Ownership  Promise = "ownership is linearizable"
	Durability Promise = "nothing acknowledged is lost"
	Fencing    Promise = "no stale write is accepted"
	Effects    Promise = "no declared effect is doubled"
	Completion Promise = "every run ends or is Held"
	Accounting Promise = "drain records add up"
)

// Violation is a broken promise.
type Violation struct {
	Promise Promise
	Detail  string
}

type verdict []Violation

func (v *verdict) add(promise Promise, format string, args ...any) {
	*v = append(*v, Violation{promise, fmt.Sprintf(format, args...)})
}

// Check returns every violation.
func (h *History) Check() []Violation {
	return slices.Concat(h.ownership(), h.durability(), h.fencing(), h.effects(), h.completion(), h.accounting())
}

// Count returns the number of events of these kinds.
func (h *History) Count(kinds ...Kind) (n int) {
	for _, e := range h.Events {
		if slices.Contains(kinds, e.Kind) {
			n++
		}
	}
	return n
}
