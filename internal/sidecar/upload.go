package sidecar

import (
	"context"
	"errors"
	"io"

	"github.com/agentdrain/agentdrain/internal/ledger/chunk"
	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/ledger/podrpc"
)

// chunkSet is the chunks of a checkpoint.
type chunkSet map[chunk.Hash]bool

// upload sends a large body as it arrives. Of a checkpoint, it sends only the chunks that the last lacked.
func (s *Sidecar) upload(ctx context.Context, client podrpc.LedgerClient, call *ledgerpb.Call, body io.Reader) (*ledgerpb.Reply, error) {
	next := chunk.Cut(body)
	if !call.KeepsState() {
		return sendChunks(ctx, client, call, next)
	}
	// Until this one is acknowledged, nobody can say which of the two the ledger has.
	last, this := s.pod.swapChunks(call, nil), chunkSet{}
	reply, err := sendChunks(ctx, client, call, func() (chunk.Chunk, error) {
		c, err := next()
		if err != nil {
			return c, err
		}
		if last[c.Hash] || this[c.Hash] {
			c.Data = nil
		}
		this[c.Hash] = true
		return c, nil
	})
	if err == nil && reply.GetRefusal() == nil {
		s.pod.swapChunks(call, this)
	}
	return reply, err
}

func sendChunks(ctx context.Context, client podrpc.LedgerClient, call *ledgerpb.Call, next chunk.Source) (*ledgerpb.Reply, error) {
	// Ending the stream early is what keeps the ledger from storing half a body.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := client.Upload(ctx)
	if err != nil {
		return nil, err
	}
	// A failed Send means that the ledger has answered or gone, and CloseAndRecv says which. Each
	// message is encoded before Send returns, so one piece serves them all.
	for piece := (&ledgerpb.Piece{Call: call}); stream.Send(piece) == nil && err == nil; {
		piece.Call = nil
		if err = piece.Fill(next); err != nil && !errors.Is(err, io.EOF) {
			return nil, cutShort(err)
		}
	}
	return stream.CloseAndRecv()
}

// swapChunks sets what the ledger is known to have of the checkpoint of a call's run, and returns what it was.
func (p *pod) swapChunks(call *ledgerpb.Call, known chunkSet) (was chunkSet) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if h := p.runs[call.GetRun()]; h != nil && h.epoch == call.GetEpoch() {
		was, h.chunks = h.chunks, known
	}
	return was
}
