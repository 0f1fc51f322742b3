package agentdrain

import (
	"context"
	"net/url"
	"time"
)

// Signal is a message that a run waits for.
type Signal struct {
	Name string `json:"name"`
	// ID tells signals of one name apart. A second with the same name and ID is a duplicate
	// if it has the same payload, and ErrConflict if not.
	ID      string `json:"id"`
	Payload []byte `json:"-"`
	// TimedOut says that no signal came in time.
	TimedOut bool `json:"timedOut"`
}

// UntakenSignal is a signal that a run was sent, and has not parked for.
type UntakenSignal struct {
	Name string `json:"name"`
	ID   string `json:"id,omitempty"`
}

// Park stores the state and frees the pod, until a signal of this name or the timeout. Zero is
// no timeout, and a negative one runs out at once. It always returns an error, normally ErrParked,
// which the handler should return. The handler is then called again, on any pod, with Run.Signal set.
//
// For an approval use Ask, whose answer cannot reach a later wait.
func (r *Run) Park(ctx context.Context, state []byte, name string, timeout time.Duration) error {
	if err := r.flush(ctx); err != nil {
		return err
	}
	_, err := r.write(ctx, "park", url.Values{"name": {name}, "timeout": {limitParameter(timeout)}}, state, ErrParked)
	return err
}

// Signal wakes a run, from any pod. If the run has yet to park for it, it is kept until then.
func (a *Agent) Signal(ctx context.Context, id string, signal Signal) (Info, error) {
	return a.deliver(ctx, "signal", id, url.Values{"name": {signal.Name}, "id": {signal.ID}}, signal.Payload, nil)
}
