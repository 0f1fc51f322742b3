package ledger

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/wire"
)

// transferTime is how long a peer that has stopped may hold room for a large body.
const transferTime = 2 * time.Minute

// Upload implements wire.LedgerServer.
func (a *podAPI) Upload(stream wire.Ledger_UploadServer) error {
	return withinTransferTime(func() error { return a.receiveBody(stream) })
}

// withinTransferTime returns without a transfer that has stalled, which ends its stream and so frees it.
func withinTransferTime(transfer func() error) error {
	done := make(chan error, 1)
	go func() { done <- transfer() }()
	select {
	case err := <-done:
		return err
	case <-time.After(transferTime):
		return unavailable(errors.New("a transfer took too long"))
	}
}

func (a *podAPI) receiveBody(stream wire.Ledger_UploadServer) error {
	ctx := stream.Context()
	e, who, err := a.ledger.authenticate(ctx)
	if err != nil {
		return err
	}
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	reply, err := e.perform(ctx, newCall(who, first.GetCall()), &pieces{stream, first.GetData()}, first.GetSize())
	if refusal := wire.Refuse(err); refusal != nil {
		reply = &wire.Reply{Refusal: refusal}
	} else if err != nil {
		return unavailable(err)
	}
	return stream.SendAndClose(reply)
}

// pieces reads the body of an Upload.
type pieces struct {
	stream wire.Ledger_UploadServer
	unread []byte
}

func (p *pieces) Read(into []byte) (int, error) {
	for len(p.unread) == 0 {
		piece, err := p.stream.Recv()
		if err != nil {
			return 0, err
		}
		p.unread = piece.GetData()
	}
	n := copy(into, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

// limited refuses a body as soon as it is too large.
type limited struct {
	from io.Reader
	size int64
}

func (l *limited) Read(into []byte) (int, error) {
	n, err := l.from.Read(into)
	if l.size += int64(n); l.size > run.MaxPayload {
		return 0, wire.CheckSize(l.size)
	}
	return n, err
}

// perform makes a call with a body of any size, and waits for its commit.
func (e *engine) perform(ctx context.Context, c *call, body io.Reader, size int64) (*wire.Reply, error) {
	if c.invalid != nil {
		return nil, c.invalid
	}
	var reply *wire.Reply
	if err := e.withBody(ctx, c, body, size, func(tx *txn) { reply = tx.execute(c) }); err != nil {
		return nil, err
	}
	return reply, nil
}

// withBody reads a call's body, whose size is -1 if unknown, and then commits what apply does with it.
func (e *engine) withBody(ctx context.Context, c *call, body io.Reader, size int64, apply command) error {
	if err := wire.CheckSize(size); err != nil {
		return err
	}
	// A checkpoint is cut sooner, since the next is likely to share its chunks.
	whole := int64(sliceBytes)
	if c.KeepsState() {
		whole = wire.InlineLimit
	}
	head := bytes.NewBuffer(make([]byte, 0, max(0, min(size, whole+1))+bytes.MinRead))
	body = &limited{from: body}
	if _, err := head.ReadFrom(io.LimitReader(body, whole+1)); err != nil {
		return err
	}
	if int64(head.Len()) > whole {
		return e.stage(ctx, c, io.MultiReader(head, body), apply)
	}
	c.pack(head.Bytes())
	_, err := askWithin(ctx, e, c.who.workload, len(c.payload), apply.asQuestion)
	return err
}
