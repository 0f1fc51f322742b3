// Package ledgerpb has the messages that the ledger's engine takes and gives. Sidecars send them
// through package podrpc, and the runs API builds them from its requests.
package ledgerpb

import (
	"errors"

	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	// InlineLimit is the largest body that travels in the session. A larger one has a stream
	// of its own, so that it delays no heartbeat and no small write.
	InlineLimit = 32 << 10
	// PieceSize is how much of such a body one message holds.
	PieceSize = 128 << 10
	// MessageBudget is about the most that one message of a session holds.
	MessageBudget = 256 << 10
	// Window is the flow-control window of a stream to the ledger. It is fixed, because gRPC measures a dynamic
	// one with a ping for each message.
	Window = 1 << 20
)

// The kinds of Event.
const (
	EventData  = "data"
	EventReset = "reset"
	EventEnd   = "end"
)

// Refuse turns a *run.Error into its message, and anything else into nil.
func Refuse(err error) *Refusal {
	if refusal, ok := errors.AsType[*run.Error](err); ok {
		return &Refusal{Code: string(refusal.Code), Message: refusal.Message, Expired: refusal.Expired}
	}
	return nil
}

// Err is the inverse of Refuse.
func (r *Refusal) Err() error {
	if r == nil {
		return nil
	}
	return &run.Error{Code: run.Code(r.GetCode()), Message: r.GetMessage(), Expired: r.GetExpired()}
}
