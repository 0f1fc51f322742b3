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
)

// Run is a run that this process owns. It is safe for concurrent use.
type Run struct {
	ID string
	// Epoch rises each time that the run gets an owner.
	Epoch int64
	Input []byte
	// State is the last checkpoint when the handler was called, or nil if there was none.
	State []byte

	agent   *Agent
	resumed bool
	ctx     context.Context //nolint:containedctx // It lasts as long as the ownership.
	stop    context.CancelCauseFunc

	// writing keeps writes in the order of their seq.
	writing sync.Mutex
	seq     int64
}

func newRun(a *Agent, e event) *Run {
	r := &Run{ID: e.Run, Epoch: e.Epoch, agent: a, resumed: e.Checkpoints > 0}
	r.ctx, r.stop = context.WithCancelCause(a.life)
	return r
}

// Checkpoint stores the state that a successor would need, and returns once that is on disk.
// With the ledger down, it waits. An ErrStopped means that the handler must return.
func (r *Run) Checkpoint(ctx context.Context, state []byte) error {
	verdict, err := r.write(ctx, "checkpoint", url.Values{}, state)
	if string(verdict) == "stop" {
		r.stop(ErrHandedOff)
		return ErrHandedOff
	}
	return err
}

func (r *Run) write(ctx context.Context, verb string, query url.Values, body []byte) ([]byte, error) {
	r.writing.Lock()
	defer r.writing.Unlock()
	if r.ctx.Err() != nil {
		return nil, context.Cause(r.ctx)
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
	reply, err := r.agent.client.persist(ctx, http.MethodPost, runPath(r.ID, verb, query), body)
	if errors.Is(err, errFenced) {
		r.stop(ErrFenced)
	}
	if err != nil && r.ctx.Err() != nil {
		return nil, context.Cause(r.ctx)
	}
	return reply, err
}

func (r *Run) read(part string) ([]byte, error) {
	return r.agent.client.persist(r.ctx, http.MethodGet, runPath(r.ID, part, nil), nil)
}

// execute calls the handler and stores its outcome, unless the run has left meanwhile.
func (r *Run) execute(handler Handler) {
	defer r.stop(ErrStopped)
	result, err := r.call(handler)
	if err == nil {
		_, err = r.write(r.ctx, "succeed", url.Values{}, result)
	}
	if err != nil && r.ctx.Err() == nil {
		const longestMessage = 64 << 10
		message := []byte(err.Error())
		_, err = r.write(r.ctx, "fail", url.Values{}, message[:min(len(message), longestMessage)])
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
	if r.Input, err = r.read("input"); err == nil && r.resumed {
		r.State, err = r.read("state")
	}
	if err != nil {
		return nil, err
	}
	return handler(r.ctx, r)
}
