package agentdrain

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"
)

// State is where a run stands.
type State string

// The values of State.
const (
	Pending   State = "Pending"
	Running   State = "Running"
	Parked    State = "Parked"
	Held      State = "Held"
	Succeeded State = "Succeeded"
	Failed    State = "Failed"
	Cancelled State = "Cancelled"
)

// Ended reports whether the run has its outcome.
func (s State) Ended() bool { return s == Succeeded || s == Failed || s == Cancelled }

// Info describes a run.
type Info struct {
	ID      string `json:"id"`
	Handler string `json:"handler"`
	State   State  `json:"state"`
	// Cause says why the run is Held or Failed, or that it is Pending because no pod has its handler.
	Cause       string    `json:"cause,omitempty"`
	Epoch       int64     `json:"epoch"`
	Checkpoints int64     `json:"checkpoints"`
	Handoffs    int       `json:"handoffs"`
	Crashes     int       `json:"crashes"`
	Created     time.Time `json:"created"`
	// Since is when the run entered its state.
	Since time.Time `json:"since"`
	// Repeated counts the steps that were begun again.
	Repeated int `json:"repeated"`
	// Pod is its owner, or its last.
	Pod      string    `json:"pod,omitempty"`
	Key      string    `json:"key,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"`
	// Awaits names the signal that it has parked for.
	Awaits string `json:"awaits,omitempty"`
	// UnknownEffects are the keys of effects that may or may not have happened.
	UnknownEffects []string `json:"unknownEffects,omitempty"`
	// Questions are those that are open, the oldest first.
	Questions []Question `json:"questions,omitempty"`
	// UntakenSignals are the first 100 signals that it was sent and has not taken.
	UntakenSignals []UntakenSignal `json:"untakenSignals,omitempty"`
	// Mismatch is set in a run that is Held because a key came again with other content.
	Mismatch *Mismatch `json:"mismatch,omitempty"`
	// Duplicate says that the Start, Submit, Signal or Answer that returned this had been made before, and changed nothing.
	Duplicate bool `json:"duplicate,omitempty"`
}

// Mismatch names an effect that came again with another fingerprint, or a question that came again with another text.
type Mismatch struct {
	// Kind is "effect" or "question".
	Kind string `json:"kind"`
	Key  string `json:"key"`
}

// RunOption describes a new run.
type RunOption func(url.Values)

// Expected declares how long the run will take. A drain lets it finish in place if that
// fits the finish window, and otherwise moves it at once.
func Expected(d time.Duration) RunOption {
	return func(query url.Values) { query.Set("expected", d.String()) }
}

// Key puts the run in a thread. Runs with one key run one at a time, in the order of their creation.
func Key(key string) RunOption { return func(query url.Values) { query.Set("key", key) } }

// Trace gives the run a W3C trace context, from a carrier with the keys traceparent and tracestate.
func Trace(carrier map[string]string) RunOption {
	return func(query url.Values) {
		query.Set("traceparent", carrier["traceparent"])
		query.Set("tracestate", carrier["tracestate"])
	}
}

// Deadline fails the run if it has not ended so long from now. It also applies to Retry.
func Deadline(d time.Duration) RunOption {
	return func(query url.Values) { query.Set("deadline", max(d, time.Nanosecond).String()) }
}

// Start runs a handler on this pod, or returns ErrRefused. The run is durable when it returns.
// The same ID, handler, key and input again start nothing, and the description is marked as a
// Duplicate. Anything else under an ID that is taken is ErrConflict.
func (a *Agent) Start(ctx context.Context, id, handler string, input []byte, options ...RunOption) (Info, error) {
	return a.deliver(ctx, "start", id, url.Values{"handler": {handler}, "process": {a.process}}, input, options)
}

// Submit is Start for any pod. The run waits until one has room.
func (a *Agent) Submit(ctx context.Context, id, handler string, input []byte, options ...RunOption) (Info, error) {
	return a.deliver(ctx, "submit", id, url.Values{"handler": {handler}}, input, options)
}

// deliver posts an input, a signal or an answer. The status is 201 only the first time.
func (a *Agent) deliver(ctx context.Context, verb, id string, query url.Values, body []byte, options []RunOption) (Info, error) {
	answer, err := a.post(ctx, verb, id, query, body, options)
	info, err := description(answer, err)
	info.Duplicate = answer.status == http.StatusOK
	return info, err
}

func (a *Agent) post(ctx context.Context, verb, id string, query url.Values, body []byte, options []RunOption) (reply, error) {
	for _, option := range options {
		option(query)
	}
	return a.client.tryAWhile(ctx, http.MethodPost, runPath(id, verb, query), body)
}

func description(answer reply, err error) (Info, error) { return decode[Info](answer.body, err) }

// Cancel ends a run, wherever it is. One that has ended keeps its outcome.
func (a *Agent) Cancel(ctx context.Context, id string) (Info, error) {
	return description(a.post(ctx, "cancel", id, nil, nil, nil))
}

// Retry lets a Failed or Held run go on from its last checkpoint.
func (a *Agent) Retry(ctx context.Context, id string, options ...RunOption) (Info, error) {
	return description(a.post(ctx, "retry", id, url.Values{}, nil, options))
}

// AwaitSlots waits until this pod has room, and returns for how many runs. A queue's poller
// calls it before each receive, and stops at ErrRefused: the pod is draining.
func (a *Agent) AwaitSlots(ctx context.Context) (int, error) {
	for {
		slots, err := decode[struct{ Free int }](a.client.persist(ctx, http.MethodGet, "/v1/slots?wait=1m", nil))
		if err != nil || slots.Free > 0 {
			return slots.Free, err
		}
	}
}

// Describe returns a run as it is now, wherever it runs.
func (a *Agent) Describe(ctx context.Context, id string) (Info, error) {
	return description(a.client.tryAWhile(ctx, http.MethodGet, runPath(id, "", nil), nil))
}

// Result waits for a run to end, and returns its result or a *RunError. It waits through
// handoffs and outages, and while the run is Held, until ctx ends.
func (a *Agent) Result(ctx context.Context, id string) ([]byte, error) {
	// A run that succeeds within the minute takes one request.
	if result, err := a.client.persist(ctx, http.MethodGet, runPath(id, "success", url.Values{"wait": {"1m"}}), nil); !errors.Is(err, ErrConflict) {
		return result, err
	}
	var info Info
	for !info.State.Ended() {
		var err error
		if info, err = decode[Info](a.client.persist(ctx, http.MethodGet, runPath(id, "", url.Values{"wait": {"1m"}}), nil)); err != nil {
			return nil, err
		}
	}
	if info.State != Succeeded && info.Cause != "HandlerFailed" {
		return nil, &RunError{Info: info}
	}
	result, err := a.client.persist(ctx, http.MethodGet, runPath(id, "result", nil), nil)
	if err != nil || info.State == Succeeded {
		return result, err
	}
	return nil, &RunError{Info: info, Message: string(result)}
}

func decode[T any](body []byte, err error) (value T, _ error) {
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(body, &value)
	return value, err
}
