package sidecar

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/agentdrain/agentdrain/internal/protocol"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/wire"
)

// patienceFor bounds a call's wait for the ledger, unless it is an owner's write.
func patienceFor(ctx context.Context, call *wire.Call) (context.Context, context.CancelFunc) {
	if call.GetEpoch() > 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, callerPatience)
}

func (s *Sidecar) forwardSmall(ctx context.Context, call *wire.Call, body []byte) (*wire.Reply, time.Duration, error) {
	patient, cancel := patienceFor(ctx, call)
	defer cancel()
	call.Body = body
	replies, took, err := s.link.call(patient, call)
	if err != nil {
		return nil, 0, err
	}
	return replies[0], took, nil
}

// forward sends a call with the request's body. A large body is streamed and never held, so if
// the ledger is lost the agent must send it again.
func (s *Sidecar) forward(r *http.Request, call *wire.Call) (*wire.Reply, time.Duration, error) {
	head, err := readUpTo(r.Body, r.ContentLength, wire.InlineLimit+1)
	if err != nil {
		return nil, 0, err
	}
	if len(head) <= wire.InlineLimit {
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
	reply, err := upload(r.Context(), session.client, &wire.Piece{Call: call, Size: r.ContentLength, Data: head}, r.Body)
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
	err := fill(buffer, body, limit)
	return buffer.Bytes(), err
}

func fill(buffer *bytes.Buffer, body io.Reader, limit int64) error {
	if _, err := buffer.ReadFrom(io.LimitReader(body, limit)); err != nil {
		return run.Errorf(run.CodeInvalid, "the body was cut short: %v", err)
	}
	return nil
}

func upload(ctx context.Context, client wire.LedgerClient, piece *wire.Piece, rest io.Reader) (*wire.Reply, error) {
	// Ending the stream early is what keeps the ledger from storing half a body.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := client.Upload(ctx)
	if err != nil {
		return nil, err
	}
	// Each message is encoded before Send returns, so one buffer serves them all.
	var buffer bytes.Buffer
	buffer.Grow(wire.PieceSize + bytes.MinRead)
	// A failed Send means that the ledger has answered or gone, and CloseAndRecv says which.
	for len(piece.GetData()) > 0 && stream.Send(piece) == nil {
		buffer.Reset()
		if err := fill(&buffer, rest, wire.PieceSize); err != nil {
			return nil, err
		}
		piece = &wire.Piece{Data: buffer.Bytes()}
	}
	return stream.CloseAndRecv()
}

func (s *Sidecar) serveRead(w http.ResponseWriter, r *http.Request) error {
	part, err := protocol.ParsePart(r.PathValue("part"), protocol.ParseQuery(r.URL.RawQuery))
	if err != nil {
		return err
	}
	session, err := s.sessionFor(r)
	if err != nil {
		return err
	}
	stream, err := session.client.Read(r.Context(), &wire.ReadRequest{Run: r.PathValue("id"), Part: part})
	if err != nil {
		return err
	}
	piece, err := stream.Recv()
	if err := errors.Join(err, piece.GetRefusal().Err()); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	// With the length declared, a body that is cut short is an error to every client.
	w.Header().Set("Content-Length", strconv.FormatInt(piece.GetSize(), 10))
	for ; piece != nil; piece, _ = stream.Recv() {
		_, _ = w.Write(piece.GetData())
	}
	return nil
}
