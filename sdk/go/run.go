package agentdrain

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"
	"strconv"
	"sync"
	"time"
)

// Run is a run that this process owns. It is safe for concurrent use.
type Run struct {
	ID string
	// Epoch rises each time that the run gets an owner.
	Epoch int64
	Input []byte
	// State is the last checkpoint when the handler was called, or nil if there was none.
	State []byte
	// Key names the run's thread, if it has one.
	Key string
	// Trace is the W3C trace context that the run was created with, or nil. It is an OpenTelemetry MapCarrier.
	Trace map[string]string
	// Signal is what woke the run, if State is that of a Park. Otherwise it is nil.
	Signal *Signal

	agent   *Agent
	resumed bool
	ctx     context.Context //nolint:containedctx // It lasts as long as the ownership.
	stop    context.CancelCauseFunc

	// writing keeps writes in the order of their seq.
	writing sync.Mutex
	seq     int64
	// asking is shared by the calls that are opening a question. Parking for an answer waits for them.
	asking sync.RWMutex
	// emitted belongs to the outbox's lock.
	emitted emitted
}

func newRun(a *Agent, e event) *Run {
	r := &Run{ID: e.Run, Epoch: e.Epoch, Key: e.Key, Trace: e.Trace, Signal: e.Signal, agent: a, resumed: e.Checkpoints > 0}
	r.ctx, r.stop = context.WithCancelCause(a.life)
	return r
}

// Checkpoint stores the state that a successor would need, and returns once that is on disk.
// With the ledger down, it waits. An ErrStopped means that the handler must return.
//
// If the run must move while other goroutines have effects in flight, it waits for their receipts.
// Inside an effect's own function, pass that function's context, so that it does not wait for itself.
func (r *Run) Checkpoint(ctx context.Context, state []byte) error {
	if err := r.flush(ctx); err != nil {
		return err
	}
	query := url.Values{}
	if !r.insideEffect(ctx) {
		query.Set("mayWait", "true")
	}
	written, err := r.write(ctx, "checkpoint", query, state, ErrHandedOff)
	for written.verdict() == "wait" {
		if err := r.pause(ctx); err != nil {
			return err
		}
		written, err = r.write(ctx, "yield", url.Values{}, nil, ErrHandedOff)
	}
	return err
}

// pause waits between the tries of a write. It holds no lock, so the receipts that are awaited get through.
func (r *Run) pause(ctx context.Context) error {
	elapsed := make(chan struct{})
	defer time.AfterFunc(pollInterval, func() { close(elapsed) }).Stop()
	return r.await(ctx, elapsed)
}

// Previous returns the result of the last run with this one's Key to succeed, or nil if there is none.
// It returns ErrExpired if there was one, and retention has removed it.
func (r *Run) Previous(ctx context.Context) ([]byte, error) {
	result, err := r.agent.client.persist(ctx, http.MethodGet, runPath(r.ID, "previous", nil), nil)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return result, err
}

// write makes an owner's write. If the verdict is "stop", the run is over here, for the cause given.
func (r *Run) write(ctx context.Context, verb string, query url.Values, body []byte, stopped error) (reply, error) {
	r.writing.Lock()
	defer r.writing.Unlock()
	if r.ctx.Err() != nil {
		return reply{}, context.Cause(r.ctx)
	}
	if ctx != r.ctx {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(r.ctx, cancel)()
	}
	r.seq++
	query.Set("epoch", strconv.FormatInt(r.Epoch, 10))
	query.Set("seq", strconv.FormatInt(r.seq, 10))
	answer, err := r.agent.client.exchange(ctx, ctx, http.MethodPost, runPath(r.ID, verb, query), body)
	switch {
	case errors.Is(err, errFenced):
		r.stop(ErrFenced)
	case answer.verdict() == "stop":
		r.stop(stopped)
	case err == nil || r.ctx.Err() == nil:
		return answer, err
	}
	return reply{}, context.Cause(r.ctx)
}

func (r *Run) read(part string, query url.Values) ([]byte, error) {
	return r.agent.client.persist(r.ctx, http.MethodGet, runPath(r.ID, part, query), nil)
}

// execute calls the handler and stores its outcome, unless the run has left meanwhile.
func (r *Run) execute(handler Handler) {
	defer r.stop(ErrStopped)
	result, err := r.call(handler)
	if unsent := r.flush(r.ctx); err == nil {
		err = unsent
	}
	if err == nil {
		_, err = r.write(r.ctx, "succeed", url.Values{}, result, ErrStopped)
	}
	if err != nil && r.ctx.Err() == nil {
		r.agent.log.Error("agentdrain: a handler failed", "run", r.ID, "error", err)
		const longestMessage = 64 << 10
		message := []byte(err.Error())
		_, err = r.write(r.ctx, "fail", url.Values{}, message[:min(len(message), longestMessage)], ErrStopped)
	}
	if err != nil && r.ctx.Err() == nil {
		r.agent.log.Error("agentdrain: a run's outcome was refused", "run", r.ID, "error", err)
	}
}

// call turns a panic into the failure of one run, not the death of its neighbours.
func (r *Run) call(handler Handler) (result []byte, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v", value)
			r.agent.log.Error("agentdrain: a handler panicked", "run", r.ID, "stack", string(debug.Stack()))
		}
	}()
	if r.Input, err = r.read("input", nil); err == nil && r.resumed {
		r.State, err = r.read("state", nil)
	}
	if signal := r.Signal; err == nil && signal != nil && !signal.TimedOut {
		signal.Payload, err = r.read("signal", url.Values{"name": {signal.Name}, "id": {signal.ID}})
	}
	if err != nil {
		return nil, err
	}
	return handler(r.ctx, r)
}
