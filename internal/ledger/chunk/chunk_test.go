package chunk

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	. "github.com/onsi/gomega"
)

func cutAll(g Gomega, body io.Reader) (hashes []Hash, joined []byte) {
	for next := Cut(body); ; {
		c, err := next()
		if errors.Is(err, io.EOF) {
			return hashes, joined
		}
		g.Expect(c.Size, err).To(And(Equal(len(c.Data)), BeNumerically(">", 0), BeNumerically("<=", MaxSize)))
		hashes, joined = append(hashes, c.Hash), append(joined, c.Data...)
	}
}

func FuzzCut(f *testing.F) {
	f.Add([]byte("a turn of a conversation"), uint16(5000))
	f.Add([]byte{}, uint16(0))
	f.Fuzz(func(t *testing.T, pattern []byte, times uint16) {
		g, body := NewWithT(t), bytes.Repeat(pattern, min(int(times), 3*MaxSize/(1+len(pattern))))
		hashes, joined := cutAll(g, bytes.NewReader(body))
		g.Expect(bytes.Equal(joined, body)).To(BeTrue())
		slowly, _ := cutAll(g, iotest.HalfReader(bytes.NewReader(body)))
		g.Expect(slowly).To(Equal(hashes), "the cuts must not depend on how the body arrives")
	})
}

func TestAnInsertionChangesOnlyTheChunksNearIt(t *testing.T) {
	g, body := NewWithT(t), make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(body)
	before, _ := cutAll(g, bytes.NewReader(body))
	after, _ := cutAll(g, bytes.NewReader(slices.Insert(body, len(body)/3, []byte("a new turn")...)))
	g.Expect(len(before)).To(BeNumerically("~", len(body)/UsualSize, 10))
	g.Expect(slices.DeleteFunc(after, func(h Hash) bool { return slices.Contains(before, h) })).To(HaveLen(1))
}

func TestABodyThatIsCutShortEndsInItsError(t *testing.T) {
	next := Cut(io.MultiReader(bytes.NewReader([]byte("half")), iotest.ErrReader(io.ErrUnexpectedEOF)))
	var err error
	for err == nil {
		_, err = next()
	}
	NewWithT(t).Expect(err).To(MatchError(io.ErrUnexpectedEOF))
}
