package ledger

import (
	"context"
	"net"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/wire"
)

// podAPI is the service that sidecars call.
type podAPI struct {
	wire.UnimplementedLedgerServer
	ledger *Ledger
}

// Describe implements wire.LedgerServer.
func (a *podAPI) Describe(ctx context.Context, request *wire.DescribeRequest) (*wire.Reply, error) {
	e, who, err := a.ledger.authenticate(ctx)
	if err != nil {
		return nil, err
	}
	info, err := e.infoOf(ctx, who.key(request.GetRun()), time.Duration(request.GetWait()), func() bool { return true })
	if refusal := wire.Refuse(err); refusal != nil {
		return &wire.Reply{Refusal: refusal}, nil
	} else if err != nil {
		return nil, unavailable(err)
	}
	return &wire.Reply{Info: toJSON(info)}, nil
}

// Read implements wire.LedgerServer.
func (a *podAPI) Read(request *wire.ReadRequest, stream wire.Ledger_ReadServer) error {
	ctx := stream.Context()
	e, who, err := a.ledger.authenticate(ctx)
	if err != nil {
		return err
	}
	key, part := who.key(request.GetRun()), request.GetPart()
	if part == run.PartSuccess {
		r, err := e.describe(ctx, key, time.Duration(request.GetWait()))
		if err == nil && r.State != run.Succeeded {
			err = run.Errorf(run.CodeConflict, "run %q is %s", key.Run, r.State)
		}
		if result, atHand := r.result.Whole(); atHand || err != nil {
			return sendBody(stream, store.Body{result}, err)
		}
		part = run.PartResult
	}
	return withinTransferTime(func() error {
		body, transfer, err := e.readPart(ctx, key, part)
		defer transfer.shrink(0)
		return sendBody(stream, body, err)
	})
}

// sendBody answers a Read with the body, or with why there is none.
func sendBody(stream wire.Ledger_ReadServer, body store.Body, err error) error {
	if refusal := wire.Refuse(err); refusal != nil {
		return stream.Send(&wire.Piece{Refusal: refusal})
	} else if err != nil {
		return unavailable(err)
	}
	// Each message is encoded before Send returns, so one buffer serves them all.
	size, unsent := body.Size(), net.Buffers(body)
	piece := &wire.Piece{Size: size, Data: make([]byte, min(size, wire.PieceSize))}
	for {
		n, _ := unsent.Read(piece.GetData())
		piece.Data = piece.GetData()[:n]
		if size -= int64(n); size == 0 {
			return stream.Send(piece)
		}
		if err := stream.Send(piece); err != nil {
			return err
		}
	}
}
