package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/wire"
)

// podAPI is the service that sidecars call.
type podAPI struct {
	wire.UnimplementedLedgerServer
	ledger    *Ledger
	transfers *semaphore.Weighted
}

func newPodAPI(l *Ledger) *podAPI {
	return &podAPI{ledger: l, transfers: semaphore.NewWeighted(transferBudget)}
}

// Describe implements wire.LedgerServer.
func (a *podAPI) Describe(ctx context.Context, request *wire.DescribeRequest) (*wire.Reply, error) {
	e, who, err := a.ledger.authenticate(ctx)
	if err != nil {
		return nil, err
	}
	r, err := e.describe(ctx, who.key(request.GetRun()), time.Duration(request.GetWait()))
	if refusal := wire.Refuse(err); refusal != nil {
		return &wire.Reply{Refusal: refusal}, nil
	} else if err != nil {
		return nil, unavailable(err)
	}
	return &wire.Reply{Info: toJSON(r.Info())}, nil
}

// describe returns a run when it has ended, or as it is when the wait is over.
func (e *engine) describe(ctx context.Context, key store.Key, wait time.Duration) (*run.Run, error) {
	woken, stop := e.runWatch.watch(key)
	defer stop()
	patience := time.After(wait)
	for {
		r, err := e.term.Run(ctx, key)
		switch {
		case err != nil:
			return nil, err
		case r == nil:
			return nil, run.NotFound(key.Run)
		case r.State.Ended() || wait <= 0:
			return r, nil
		}
		select {
		case <-woken:
		case <-patience:
			wait = 0
		case <-e.stopped:
			return nil, errUnavailable
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Read implements wire.LedgerServer.
func (a *podAPI) Read(request *wire.ReadRequest, stream wire.Ledger_ReadServer) error {
	ctx := stream.Context()
	e, who, err := a.ledger.authenticate(ctx)
	if err != nil {
		return err
	}
	body, err := e.term.Read(ctx, who.key(request.GetRun()), request.GetPart())
	if errors.Is(err, store.ErrNoPayload) {
		return stream.Send(&wire.Piece{Refusal: wire.Refuse(
			run.Errorf(run.CodeNotFound, "run %q has no %s", request.GetRun(), request.GetPart()))})
	} else if err != nil {
		return unavailable(err)
	}
	first := min(len(body), wire.PieceSize)
	if err := stream.Send(&wire.Piece{Size: int64(len(body)), Data: body[:first]}); err != nil {
		return err
	}
	for data := range slices.Chunk(body[first:], wire.PieceSize) {
		if err := stream.Send(&wire.Piece{Data: data}); err != nil {
			return err
		}
	}
	return nil
}
