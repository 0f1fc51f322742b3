package ledger

import (
	"errors"
	"time"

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
	var reply *wire.Reply
	c := newCall(who, first.GetCall())
	if err = c.invalid; err == nil {
		err = e.stage(ctx, c, wire.Chunks(stream.Recv), func(tx *txn) { reply = tx.execute(c) })
	}
	if refusal := wire.Refuse(err); refusal != nil {
		reply = &wire.Reply{Refusal: refusal}
	} else if err != nil {
		return unavailable(err)
	}
	return stream.SendAndClose(reply)
}
