package ledgerpb

import (
	"errors"
	"io"

	"github.com/agentdrain/agentdrain/internal/ledger/chunk"
	"github.com/agentdrain/agentdrain/internal/run"
)

// cutsPerPiece ends a piece early when most chunks are known already, so that the ledger can start on them.
const cutsPerPiece = 256

// Fill refills a piece with a body's next chunks, and returns io.EOF if those are its last.
func (p *Piece) Fill(next chunk.Source) error {
	p.Cuts, p.Data = p.GetCuts()[:0], p.GetData()[:0]
	for len(p.GetCuts()) < cutsPerPiece && len(p.GetData()) < PieceSize {
		c, err := next()
		if err != nil {
			return err
		}
		p.Cuts = append(p.Cuts, &Cut{Hash: c.Hash[:], Size: int64(c.Size), Known: c.Data == nil})
		p.Data = append(p.Data, c.Data...)
	}
	return nil
}

var errBadCut = run.Errorf(run.CodeInvalid, "an upload's chunks do not make up a large body")

// Chunks is the inverse of Fill, for pieces that end in io.EOF. It believes their hashes, since
// a false one could harm only its sender's own run.
func Chunks(receive func() (*Piece, error)) chunk.Source {
	r := &chunkReader{receive: receive}
	return r.next
}

type chunkReader struct {
	receive func() (*Piece, error)
	cuts    []*Cut
	data    []byte
	size    int64
	// ended says that a short chunk has come. Only the last chunk of a body may be short.
	ended bool
}

func (r *chunkReader) next() (c chunk.Chunk, _ error) {
	for len(r.cuts) == 0 {
		piece, err := r.receive()
		if len(r.data) > 0 || errors.Is(err, io.EOF) && r.size <= InlineLimit {
			return c, errBadCut
		} else if err != nil {
			return c, err
		}
		r.cuts, r.data = piece.GetCuts(), piece.GetData()
	}
	cut, size := r.cuts[0], r.cuts[0].GetSize()
	if r.ended || len(cut.GetHash()) != chunk.HashSize || size < 1 || size > chunk.MaxSize || !cut.GetKnown() && size > int64(len(r.data)) {
		return c, errBadCut
	}
	r.cuts, r.size, r.ended = r.cuts[1:], r.size+size, size < chunk.MinSize
	c = chunk.Chunk{Hash: chunk.Hash(cut.GetHash()), Size: int(size)}
	if !cut.GetKnown() {
		c.Data, r.data = r.data[:size], r.data[size:]
	}
	return c, CheckSize(r.size)
}
