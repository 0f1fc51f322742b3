package engine

import (
	"bytes"
	"context"
	"io"

	"github.com/agentdrain/agentdrain/internal/ledger/chunk"
	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
)

// Call makes one call, and returns after its commit. The rules' refusal is in the reply. The
// caller must keep the body within run.MaxPayload.
func (a Access) Call(ctx context.Context, message *ledgerpb.Call, body io.Reader) (*ledgerpb.Reply, error) {
	var reply *ledgerpb.Reply
	c := newCall(a.who, message)
	if err := a.engine.commitWithBody(ctx, c, body, func(tx *txn) { reply = tx.execute(c) }); err != nil {
		return nil, err
	}
	return reply, nil
}

// Upload is Call for a large body that has been cut into chunks.
func (a Access) Upload(ctx context.Context, message *ledgerpb.Call, body chunk.Source) (*ledgerpb.Reply, error) {
	var reply *ledgerpb.Reply
	c := newCall(a.who, message)
	if c.invalid != nil {
		return nil, c.invalid
	}
	if err := a.engine.stage(ctx, c, body, func(tx *txn) { reply = tx.execute(c) }); err != nil {
		return nil, err
	}
	return reply, nil
}

// commitWithBody reads a body of any size into a call, and commits what apply does with it.
func (e *Engine) commitWithBody(ctx context.Context, c *call, body io.Reader, apply command) error {
	head, err := io.ReadAll(io.LimitReader(body, ledgerpb.InlineLimit+1))
	if err != nil {
		return err
	}
	if len(head) > ledgerpb.InlineLimit {
		return e.stage(ctx, c, chunk.Cut(io.MultiReader(bytes.NewReader(head), body)), apply)
	}
	c.pack(head)
	_, err = askWithin(ctx, e, c.who.workload, load{[]*call{c}, len(c.payload)}, apply.asQuestion)
	return err
}
