package system_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/run"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

func noise(size int) []byte {
	body := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size & 0xff)}).Read(body)
	return body
}

func (p *pod) expectPart(path string, want []byte) {
	p.w.t.Helper()
	got := p.raw(http.MethodGet, path, nil)
	p.w.Expect(got.Status).To(Equal(http.StatusOK))
	p.w.Expect(bytes.Equal([]byte(got.Body), want)).To(BeTrue(), "%s has %d bytes, and should be the %d written", path, len(got.Body), len(want))
}

func TestCheckpointsOfEverySizeComeBackWhole(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	turn := a.start("r")
	for _, state := range [][]byte{
		noise(ledgerpb.InlineLimit), noise(ledgerpb.InlineLimit + 1), noise(1 << 20), noise(100), noise(1 << 20),
		bytes.Repeat([]byte("the same "), 1<<17), noise(ledgerpb.InlineLimit + 1 + ledgerpb.PieceSize),
	} {
		w.Expect(turn.Checkpoint(w.ctx, state)).To(Succeed())
		a.expectPart("/v1/runs/r/state", state)
	}
}

func TestLargeInputsAndResults(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	body := noise(3 << 20)
	w.Expect(a.agent.Start(w.ctx, "r", "work", body)).To(HaveField("State", agentdrain.Running))
	turn := a.next()
	turn.succeed(string(turn.Input))
	result, err := a.agent.Result(w.ctx, "r")
	w.Expect(err).NotTo(HaveOccurred())
	w.Expect(bytes.Equal(result, body)).To(BeTrue())
}

func TestABodyOverTheLimitLeavesTheLastCheckpoint(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	turn := a.start("r")
	largest := bytes.Repeat(noise(1<<20), run.MaxPayload>>20)
	w.Expect(turn.Checkpoint(w.ctx, largest)).To(Succeed())
	tooLarge := append(largest, 0) //nolint:gocritic // A copy is the point.
	w.Expect(turn.Checkpoint(w.ctx, tooLarge)).To(MatchError(agentdrain.ErrTooLarge))
	unknownLength := io.MultiReader(bytes.NewReader(tooLarge))
	w.Expect(a.raw(http.MethodPost, "/v1/runs/r/checkpoint?epoch=1&seq=9", unknownLength)).
		To(refusal(http.StatusRequestEntityTooLarge, "limit"))
	a.expectPart("/v1/runs/r/state", largest)

	turn.succeed(string(tooLarge))
	_, err := a.agent.Result(w.ctx, "r")
	w.Expect(err).To(HaveField("Message", ContainSubstring("over the limit")))
}
