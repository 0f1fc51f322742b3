package ledgerpb

import (
	"bytes"
	"errors"
	"io"
	"testing"

	. "github.com/onsi/gomega"
	"google.golang.org/protobuf/proto"

	"github.com/agentdrain/agentdrain/internal/ledger/chunk"
	"github.com/agentdrain/agentdrain/internal/run"
)

// FuzzChunks checks that a piece is refused, or else makes a large body that keeps the limits.
func FuzzChunks(f *testing.F) {
	whole := &Piece{}
	NewWithT(f).Expect(whole.Fill(chunk.Cut(bytes.NewReader(make([]byte, InlineLimit+1))))).To(MatchError(io.EOF))
	hash := make([]byte, chunk.HashSize)
	for _, piece := range []*Piece{
		whole,
		{Cuts: []*Cut{{Hash: hash, Size: chunk.MaxSize}}, Data: []byte("too little")},
		{Cuts: []*Cut{{Hash: hash, Size: 1, Known: true}, {Hash: hash, Size: chunk.MaxSize, Known: true}}},
		{Cuts: []*Cut{{Hash: hash[:1], Size: chunk.MaxSize, Known: true}}},
		{Cuts: []*Cut{{Hash: hash, Size: -1}}},
	} {
		encoded, _ := proto.Marshal(piece)
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		g, piece, end := NewWithT(t), &Piece{}, error(nil)
		_ = proto.Unmarshal(encoded, piece)
		next := Chunks(func() (*Piece, error) {
			defer func() { end = io.EOF }()
			return piece, end
		})
		size, sent := 0, 0
		c, err := next()
		for ; err == nil; c, err = next() {
			size, sent = size+c.Size, sent+len(c.Data)
		}
		if !errors.Is(err, io.EOF) {
			g.Expect(Refuse(err)).NotTo(BeNil())
			return
		}
		g.Expect(size).To(And(BeNumerically(">", InlineLimit), BeNumerically("<=", run.MaxPayload)))
		g.Expect(piece.GetData()).To(HaveLen(sent))
		g.Expect(len(piece.GetCuts())).To(BeNumerically("<=", 1+size/chunk.MinSize))
	})
}
