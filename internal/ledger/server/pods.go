package server

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/engine"
	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/ledger/podrpc"
	"github.com/agentdrain/agentdrain/internal/run"
)

// transferTime is how long a peer that has stalled may hold the ledger's memory for a large body.
const transferTime = 2 * time.Minute

// podService is the service that sidecars call. A refusal by the rules travels in the reply, and
// any other error as a gRPC status.
type podService struct {
	podrpc.UnimplementedLedgerServer
	server *Server
}

// Session implements podrpc.LedgerServer.
func (p *podService) Session(stream podrpc.Ledger_SessionServer) error {
	access, err := p.server.authenticatePod(stream.Context())
	if err != nil {
		return err
	}
	return withStatus(access.Session(stream.Context(), stream))
}

// Describe implements podrpc.LedgerServer.
func (p *podService) Describe(ctx context.Context, request *ledgerpb.DescribeRequest) (*ledgerpb.Reply, error) {
	access, err := p.server.authenticatePod(ctx)
	if err != nil {
		return nil, err
	}
	info, err := access.Describe(ctx, request.GetRun(), time.Duration(request.GetWait()), func() bool { return true })
	if refusal := ledgerpb.Refuse(err); refusal != nil {
		return &ledgerpb.Reply{Refusal: refusal}, nil
	} else if err != nil {
		return nil, withStatus(err)
	}
	text, err := json.Marshal(info)
	return &ledgerpb.Reply{Info: text}, err
}

// Follow implements podrpc.LedgerServer.
func (p *podService) Follow(request *ledgerpb.FollowRequest, stream podrpc.Ledger_FollowServer) error {
	access, err := p.server.authenticatePod(stream.Context())
	if err != nil {
		return err
	}
	err = access.Follow(stream.Context(), request.GetRun(), request.GetAfter(), stream.Send)
	if refusal := ledgerpb.Refuse(err); refusal != nil {
		return stream.Send(&ledgerpb.Events{Refusal: refusal})
	}
	return withStatus(err)
}

// Upload implements podrpc.LedgerServer.
func (p *podService) Upload(stream podrpc.Ledger_UploadServer) error {
	return withinTransferTime(func() error {
		access, err := p.server.authenticatePod(stream.Context())
		if err != nil {
			return err
		}
		first, err := stream.Recv()
		if err != nil {
			return err
		}
		reply, err := access.Upload(stream.Context(), first.GetCall(), ledgerpb.Chunks(stream.Recv))
		if refusal := ledgerpb.Refuse(err); refusal != nil {
			reply = &ledgerpb.Reply{Refusal: refusal}
		} else if err != nil {
			return withStatus(err)
		}
		return stream.SendAndClose(reply)
	})
}

// Read implements podrpc.LedgerServer.
func (p *podService) Read(request *ledgerpb.ReadRequest, stream podrpc.Ledger_ReadServer) error {
	ctx, id, part := stream.Context(), request.GetRun(), request.GetPart()
	access, err := p.server.authenticatePod(ctx)
	if err != nil {
		return err
	}
	if part == run.PartSuccess {
		result, atHand, err := access.AwaitSuccess(ctx, id, time.Duration(request.GetWait()))
		if atHand || err != nil {
			return sendBody(stream, engine.Body{Buffers: net.Buffers{result}, Size: int64(len(result))}, err)
		}
		part = run.PartResult
	}
	return withinTransferTime(func() error {
		body, err := access.Read(ctx, id, part)
		if err == nil {
			defer body.Close()
		}
		return sendBody(stream, body, err)
	})
}

// sendBody answers a Read with the body, or with why there is none.
func sendBody(stream podrpc.Ledger_ReadServer, body engine.Body, err error) error {
	if refusal := ledgerpb.Refuse(err); refusal != nil {
		return stream.Send(&ledgerpb.Piece{Refusal: refusal})
	} else if err != nil {
		return withStatus(err)
	}
	// Each message is encoded before Send returns, so one buffer serves them all.
	piece := &ledgerpb.Piece{Size: body.Size, Data: make([]byte, min(body.Size, ledgerpb.PieceSize))}
	for unsent := body.Size; ; {
		n, _ := body.Read(piece.GetData())
		piece.Data = piece.GetData()[:n]
		unsent -= int64(n)
		if err := stream.Send(piece); err != nil || unsent == 0 {
			return err
		}
	}
}

// withinTransferTime gives up on a transfer that has stalled. That ends its stream, and so frees its memory.
func withinTransferTime(transfer func() error) error {
	done := make(chan error, 1)
	go func() { done <- transfer() }()
	select {
	case err := <-done:
		return err
	case <-time.After(transferTime):
		return withStatus(errors.New("a transfer took too long"))
	}
}
