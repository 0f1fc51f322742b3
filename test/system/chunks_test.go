package system_test

import (
	"context"
	"io"
	"net/http"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

func (w *world) chunkBytes() (size int) {
	w.t.Helper()
	database, err := w.ledger.Open()
	w.Expect(err).NotTo(HaveOccurred())
	defer database.Close()
	w.Expect(database.Reader().QueryRowContext(w.ctx, "SELECT coalesce(sum(length(data)), 0) FROM chunks").Scan(&size)).To(Succeed())
	return size
}

// about allows for the byte that each chunk gains.
func about(size int) OmegaMatcher { return BeNumerically("~", size, size/1000) }

// upload is a request whose body stops half way, until it is finished or broken.
type upload struct {
	*io.PipeWriter
	rest   []byte
	status chan int
}

// beginUpload returns once the ledger has stored some of the body.
func (p *pod) beginUpload(path string, body []byte) upload {
	before := p.w.chunkBytes()
	from, to := io.Pipe()
	u := upload{to, body[len(body)/2:], make(chan int, 1)}
	request, err := http.NewRequestWithContext(p.w.ctx, http.MethodPost, "http://"+p.Loopback.Address()+path, from)
	p.w.Expect(err).NotTo(HaveOccurred())
	request.Header.Set("Agentdrain-Protocol", "1")
	request.Close = true
	go func() {
		defer close(u.status)
		if response, err := http.DefaultClient.Do(request); err == nil {
			_ = response.Body.Close()
			u.status <- response.StatusCode
		}
	}()
	p.w.Expect(to.Write(body[:len(body)/2])).To(Equal(len(body) / 2))
	p.w.Eventually(p.w.chunkBytes).Should(BeNumerically(">", before))
	return u
}

func (u upload) finish() (status int) {
	_, _ = u.Write(u.rest)
	_ = u.Close()
	return <-u.status
}

func TestOnlyTheChunksOfLivePartsAreKept(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	body := noise(1 << 20)
	for range 2 {
		w.Expect(a.agent.Start(w.ctx, "r", "work", body)).To(HaveField("State", agentdrain.Running))
		w.Expect(w.chunkBytes()).To(about(1 << 20))
	}
	turn := a.next()
	for _, state := range [][]byte{body, noise(1<<20 + 1), noise(100<<10 + 2)} {
		w.Expect(turn.Checkpoint(w.ctx, state)).To(Succeed())
		w.Expect(w.chunkBytes()).To(about(1<<20 + len(state)))
	}
	for _, state := range [][]byte{body, body[:100<<10]} {
		w.Expect(turn.Checkpoint(w.ctx, state)).To(Succeed())
		w.Expect(turn.checkpoint("small")).To(Succeed())
		w.Eventually(w.chunkBytes).Should(about(1 << 20))
	}
	w.Expect(turn.Checkpoint(w.ctx, body)).To(Succeed())
	for range 2 {
		receipt, err := turn.Effect(w.ctx, "fetch", func(context.Context, string) ([]byte, error) { return body, nil })
		w.Expect(slices.Equal(receipt, body), err).To(BeTrue())
	}
	turn.end(body, nil)
	a.awaitState(agentdrain.Succeeded)
	w.Eventually(w.chunkBytes).Should(about(3 << 20))
	for _, part := range []string{"input", "receipt?key=fetch", "result"} {
		a.expectPart("/v1/runs/r/"+part, body)
	}
}

func TestAConversationSendsOnlyItsGrowth(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	turn, conversation := a.start("r"), noise(2<<20)
	w.Expect(turn.Checkpoint(w.ctx, conversation[:1<<20])).To(Succeed())
	before := a.Uplink.Sent()
	for step := 1; step <= 10; step++ {
		w.Expect(turn.Checkpoint(w.ctx, conversation[:1<<20+step<<12])).To(Succeed())
	}
	w.Expect(a.Uplink.Sent()-before).To(BeNumerically("<", 1<<20), "whole states would be ten times that")
	a.expectPart("/v1/runs/r/state", conversation[:1<<20+10<<12])
}

func TestABrokenUploadLeavesTheLastCheckpointAndNothingElse(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	last := noise(1 << 20)
	turn := a.start("r")
	w.Expect(turn.Checkpoint(w.ctx, last)).To(Succeed())
	for _, path := range []string{"/v1/runs/r/checkpoint?epoch=1&seq=2", "/v1/runs/other/submit?handler=work"} {
		w.Expect(a.beginUpload(path, slices.Concat(last[:1<<19], noise(3<<20+1))).CloseWithError(io.ErrUnexpectedEOF)).To(Succeed())
		w.Eventually(w.chunkBytes).Should(about(len(last)))
		a.expectPart("/v1/runs/r/state", last)
	}
}

func TestAnOvertakenCheckpointIsNotStoredWithChunksMissing(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	first, turn := noise(1<<20), a.start("r")
	w.Expect(turn.Checkpoint(w.ctx, first)).To(Succeed())
	slow := a.beginUpload("/v1/runs/r/checkpoint?epoch=1&seq=9", slices.Concat(noise(2<<20+1), first))
	second := noise(1<<20 + 2)
	w.Expect(turn.Checkpoint(w.ctx, second)).To(Succeed())
	w.Expect(slow.finish()).To(Equal(http.StatusServiceUnavailable))
	a.expectPart("/v1/runs/r/state", second)
	w.Eventually(w.chunkBytes).Should(about(len(second)))
}

func TestAnInputThatAPurgeOvertakesIsNotStoredWithChunksMissing(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	a.start("r").succeed("")
	a.awaitState(agentdrain.Succeeded)
	slow := a.beginUpload("/v1/runs/r/submit?handler=work", noise(2<<20))
	w.Expect(w.admin(http.MethodPost, "purge?run=r", "")).To(ok(`{"runs":1}`))
	w.Expect(slow.finish()).To(Equal(http.StatusServiceUnavailable))
	w.Expect(w.rows()).To(BeZero())
}

func TestTheNextLedgerDeletesAnInputThatGotNoRun(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	kept := noise(1 << 20)
	w.Expect(w.admin(http.MethodPost, "submit?handler=other&run=kept", string(kept)).Status).To(Equal(http.StatusCreated))
	defer a.beginUpload("/v1/runs/r/submit?handler=work", noise(2<<20+1)).Close()
	// The ledger must not hear of the upload's end, or it would tidy up itself.
	a.Uplink.Freeze()
	w.ledger.Stop()
	w.Expect(w.chunkBytes()).To(BeNumerically(">", len(kept)+100<<10))
	w.ledger.Start()
	w.Eventually(w.chunkBytes).Should(about(len(kept)))
	w.Expect(slices.Equal([]byte(w.admin(http.MethodGet, "read?run=kept&part=input", "").Body), kept)).To(BeTrue())
}
