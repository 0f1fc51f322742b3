package agentdrain

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync"
)

const (
	maxEvent = 1 << 20
	// A batch takes events until it is this large, and so stays under the protocol's limit.
	fullBatch = 512 << 10
)

// outbox sends the events of all the process's runs, one request at a time. What is emitted
// meanwhile travels together in the next.
type outbox struct {
	mu      sync.Mutex
	filling *batch
	sending bool
}

type batch struct {
	frames []byte
	// taken is closed when it is no longer being filled, and stored when it has been answered.
	taken, stored chan struct{}
}

// emitted is a run's part in the outbox.
type emitted struct {
	count int64
	last  *batch
	// refused is why some events were lost. reported says that the handler has been told.
	refused  error
	reported bool
}

// Emit appends an event to the run's stream. It does not wait for the disk, only for room in a
// bounded buffer. The next checkpoint covers it.
func (r *Run) Emit(ctx context.Context, data []byte) error {
	if len(data) > maxEvent {
		return &Error{Code: ErrTooLarge.Code, Message: fmt.Sprintf("an event may have %d bytes", maxEvent), Status: http.StatusRequestEntityTooLarge}
	}
	for {
		full, err := r.enqueue(data)
		if full == nil {
			return err
		}
		if err := r.await(ctx, full.taken); err != nil {
			return err
		}
	}
}

func (r *Run) enqueue(data []byte) (full *batch, err error) {
	o := &r.agent.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case r.ctx.Err() != nil:
		return nil, context.Cause(r.ctx)
	case r.emitted.refused != nil:
		r.emitted.reported = true
		return nil, r.emitted.refused
	case o.filling == nil:
		o.filling = &batch{taken: make(chan struct{}), stored: make(chan struct{})}
	case len(o.filling.frames) >= fullBatch:
		return o.filling, nil
	}
	r.emitted.count++
	r.emitted.last = o.filling
	o.filling.frames = append(fmt.Appendf(o.filling.frames, "%s %d %d %d\n", url.PathEscape(r.ID), r.Epoch, r.emitted.count, len(data)), data...)
	if !o.sending {
		o.sending = true
		go r.agent.sendEvents()
	}
	return nil, nil
}

func (r *Run) await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-r.ctx.Done():
		return context.Cause(r.ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// flush waits until the run's events are on disk.
func (r *Run) flush(ctx context.Context) error {
	o := &r.agent.outbox
	o.mu.Lock()
	last := r.emitted.last
	o.mu.Unlock()
	if last == nil {
		return nil
	}
	if err := r.await(ctx, last.stored); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if r.emitted.refused == nil || r.emitted.reported {
		return nil
	}
	r.emitted.reported = true
	return r.emitted.refused
}

func (o *outbox) take() *batch {
	o.mu.Lock()
	defer o.mu.Unlock()
	next := o.filling
	if o.filling, o.sending = nil, next != nil; next != nil {
		close(next.taken)
	}
	return next
}

type refusedEvents struct {
	claim
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (a *Agent) sendEvents() {
	for b := a.outbox.take(); b != nil; b = a.outbox.take() {
		answer, err := decode[struct{ Refused []refusedEvents }](a.client.persist(a.life, http.MethodPost, "/v1/events", b.frames))
		if err != nil && a.life.Err() == nil {
			a.log.Error("agentdrain: events were lost", "error", err)
		}
		for _, refused := range answer.Refused {
			a.refuseEvents(refused)
		}
		b.frames = nil
		close(b.stored)
	}
}

func (a *Agent) refuseEvents(refused refusedEvents) {
	a.mu.Lock()
	r := a.runs[refused.claim]
	a.mu.Unlock()
	if r == nil {
		return
	}
	if refused.Code == errFenced.Code {
		r.stop(ErrFenced)
		return
	}
	a.outbox.mu.Lock()
	defer a.outbox.mu.Unlock()
	if r.emitted.refused == nil {
		r.emitted.refused = &Error{Code: refused.Code, Message: refused.Message, Status: http.StatusConflict}
	}
}
