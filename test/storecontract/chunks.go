package storecontract

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"

	. "github.com/onsi/gomega" //nolint:revive,staticcheck // A suite of tests.

	"github.com/agentdrain/agentdrain/internal/ledger/chunk"
	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

func (s *subject) stateChunks() []store.ChunkID {
	ids, err := s.StateChunks(s.t.Context(), key)
	s.Expect(err).NotTo(HaveOccurred())
	return ids
}

// putDelta stores a part in one transaction, and returns the bytes that it adds.
func (s *subject) putDelta(part string, delta *store.Delta) (written int) {
	chunks, err := delta.Next(math.MaxInt)
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(s.write(func(b *store.Batch) {
		b.PutChunks(key, chunks)
		b.Put(key, part, delta.List())
		b.RemoveChunks(key, delta.Unused())
	})).To(Succeed())
	for _, c := range chunks {
		written += len(c.Payload)
	}
	return written + len(delta.List())
}

func (s *subject) expectPart(part string, want []byte) {
	reserved := int64(0)
	body, err := s.Read(s.t.Context(), key, part, func(size int64) error {
		reserved = size
		return nil
	})
	if len(body) > 1 {
		s.Expect(reserved).To(BeNumerically(">=", len(want)))
	}
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(bytes.Equal(bytes.Join(body, nil), want)).To(BeTrue(), part)
}

func storesOnlyWhatChanged(s *subject) {
	const steps, growth = 100, 4 << 10
	random := rand.NewChaCha8([32]byte{})
	var conversation []byte
	written := 0
	for step := range steps {
		message := make([]byte, growth)
		_, _ = random.Read(message)
		conversation = append(conversation, message...)
		state := fmt.Appendf(nil, `{"step": %d, "messages": "%s"}`, step, conversation)
		written += s.putDelta(run.PartState, store.StateDelta(chunk.Cut(bytes.NewReader(state)), s.stateChunks()))
		s.expectPart(run.PartState, state)
	}
	s.Expect(written).To(BeNumerically("<", 12*steps*growth), "whole states would be 50 times the growth")
	var stored int
	s.Expect(s.database.Reader().QueryRowContext(s.t.Context(), `SELECT sum(length(data)) FROM chunks`).Scan(&stored)).To(Succeed())
	s.Expect(stored).To(BeNumerically("<", steps*growth+1024))
}

func keepsLargePartsApart(s *subject) {
	body := make([]byte, 200<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(body)
	s.putDelta(run.PartInput, store.PartDelta(chunk.Cut(bytes.NewReader(body))))
	s.Expect(s.stateChunks()).To(BeEmpty())
	s.putDelta(run.PartState, store.StateDelta(chunk.Cut(bytes.NewReader(body)), nil))
	each := len(s.stateChunks())
	s.Expect(s.write(func(b *store.Batch) { b.RemoveStateChunks(key) })).To(Succeed())
	s.Expect(s.stateChunks()).To(BeEmpty())
	s.expectPart(run.PartInput, body)

	s.Expect(s.StrayChunks(s.t.Context())).To(HaveKeyWithValue(key, HaveLen(each)))
	s.Expect(s.write(func(b *store.Batch) {
		b.Save(key.Workload, &meta, state.Changes{Runs: []state.Change{{Run: &state.Run{ID: key.Run, State: run.Pending, Created: noon}}}})
	})).To(Succeed())
	s.Expect(s.StrayChunks(s.t.Context())).To(BeEmpty())
}
