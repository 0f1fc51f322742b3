package sidecar

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/run"
)

// patienceFor bounds a call's wait for the ledger, unless it is an owner's write.
func patienceFor(ctx context.Context, call *ledgerpb.Call) (context.Context, context.CancelFunc) {
	if call.GetEpoch() > 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, callerPatience)
}

func (s *Sidecar) forwardSmall(ctx context.Context, call *ledgerpb.Call, body []byte) (*ledgerpb.Reply, time.Duration, error) {
	patient, cancel := patienceFor(ctx, call)
	defer cancel()
	if call.Body = body; call.KeepsState() {
		s.pod.swapChunks(call, nil)
	}
	replies, took, err := s.link.call(patient, call)
	if err != nil {
		return nil, 0, err
	}
	return replies[0], took, nil
}

// forward sends a call with the request's body. A large body is streamed and never held, so if
// the ledger is lost the agent must send it again.
func (s *Sidecar) forward(r *http.Request, call *ledgerpb.Call) (*ledgerpb.Reply, time.Duration, error) {
	head, err := readUpTo(r.Body, r.ContentLength, ledgerpb.InlineLimit+1)
	if err != nil {
		return nil, 0, err
	}
	if len(head) <= ledgerpb.InlineLimit {
		return s.forwardSmall(r.Context(), call, head)
	}
	patient, cancel := patienceFor(r.Context(), call)
	defer cancel()
	session, err := s.link.await(patient)
	if err != nil {
		return nil, 0, err
	}
	began := time.Now()
	release, err := s.uploads.take(r.Context())
	if err != nil {
		return nil, 0, err
	}
	defer release()
	reply, err := s.upload(r.Context(), session.client, call, io.MultiReader(bytes.NewReader(head), r.Body))
	return reply, time.Since(began), err
}

// gate bounds the requests that hold large buffers at once.
type gate chan struct{}

func (g gate) take(ctx context.Context) (release func(), err error) {
	select {
	case g <- struct{}{}:
		return func() { <-g }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// readUpTo reads limit bytes, or fewer if the body ends. Its size is -1 if unknown.
func readUpTo(body io.Reader, size, limit int64) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, 0, max(0, min(size, limit))+bytes.MinRead))
	if _, err := buffer.ReadFrom(io.LimitReader(body, limit)); err != nil {
		return nil, cutShort(err)
	}
	return buffer.Bytes(), nil
}

func cutShort(err error) error { return run.Errorf(run.CodeInvalid, "the body was cut short: %v", err) }
