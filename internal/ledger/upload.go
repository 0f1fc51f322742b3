package ledger

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/wire"
)

const (
	// transferTime is how long a peer that has stopped may hold room for a large body.
	transferTime = 2 * time.Minute
	// sliceChunks is how much of a large checkpoint one transaction takes: about 256 KiB,
	// so that the small writes beside it hardly wait.
	sliceChunks = 16
)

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
	reply, err := a.upload(ctx, e, who, first, stream)
	if refusal := wire.Refuse(err); refusal != nil {
		reply = &wire.Reply{Refusal: refusal}
	} else if err != nil {
		return unavailable(err)
	}
	return stream.SendAndClose(reply)
}

func (a *podAPI) upload(ctx context.Context, e *engine, who caller, first *wire.Piece, stream wire.Ledger_UploadServer) (*wire.Reply, error) {
	message, room := first.GetCall(), first.GetSize()
	if err := errors.Join(message.Check(), wire.CheckSize(room)); err != nil {
		return nil, err
	}
	if room < 0 {
		room = run.MaxPayload
	}
	transfer, err := e.shares.transfer(ctx, who.workload, room)
	if err != nil {
		return nil, err
	}
	defer transfer.shrink(0)
	message.Body = append(make([]byte, 0, max(0, first.GetSize())), first.GetData()...)
	for {
		piece, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return e.perform(ctx, who, message)
		} else if err != nil {
			return nil, err
		}
		if message.Body = append(message.Body, piece.GetData()...); int64(len(message.GetBody())) > room {
			return nil, run.Errorf(run.CodeTooLarge, "the body is over the limit of %d bytes", room)
		}
	}
}

// perform makes a call of any size, and waits for its commit.
func (e *engine) perform(ctx context.Context, who caller, message *wire.Call) (*wire.Reply, error) {
	if message.KeepsState() && len(message.GetBody()) > wire.InlineLimit {
		return e.performInSlices(ctx, newCall(who, message))
	}
	c := prepare(who, message)
	return askWithin(ctx, e, who.workload, len(c.payload), func(tx *txn) (*wire.Reply, error) { return tx.execute(c), nil })
}

// performInSlices stores the chunks that a large checkpoint adds, a few at a time, and then
// makes the write. Until then the last checkpoint stands untouched.
func (e *engine) performInSlices(ctx context.Context, c *call) (*wire.Reply, error) {
	// Each checkpoint deletes chunks, so a delta holds only while this count stands.
	basis, err := ask(ctx, e, func(tx *txn) (int64, error) { return tx.checkpointsOwned(c), nil })
	if err != nil {
		return nil, err
	}
	delta, err := e.term.Diff(ctx, c.key, c.GetBody())
	if err != nil {
		return nil, err
	}
	c.snapshot, c.delta, c.Body = snapshot(len(c.GetBody()), delta.Manifest()), delta, nil
	for {
		reply, err := askWithin(ctx, e, c.who.workload, sliceChunks*bytesPerCall, func(tx *txn) (*wire.Reply, error) { return tx.nextSlice(c, basis) })
		if reply != nil || err != nil {
			return reply, err
		}
	}
}

const notOwned = -1

func (tx *txn) checkpointsOwned(c *call) int64 {
	if w, p := tx.podOf(c.who); p != nil {
		if r, err := w.Owned(c.write(p)); err == nil {
			return r.Checkpoints
		}
	}
	return notOwned
}

// nextSlice returns a nil reply while there are more chunks to store.
func (tx *txn) nextSlice(c *call, basis int64) (*wire.Reply, error) {
	count := tx.checkpointsOwned(c)
	if count != notOwned && count != basis {
		return nil, run.Errorf(run.CodeUnavailable, "another write of this run overtook this one; send it again")
	}
	// A writer that has lost the run gets its first reply again, or is fenced.
	if count == notOwned || len(c.delta.Missing) <= sliceChunks {
		return tx.execute(c), nil
	}
	for _, chunk := range c.delta.Missing[:sliceChunks] {
		tx.batch.PutChunk(c.key, chunk)
	}
	c.delta.Missing = slices.Delete(c.delta.Missing, 0, sliceChunks)
	return nil, nil
}
