package system_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	"github.com/agentdrain/agentdrain/internal/sidecar/loopback"
)

// callStream speaks the call stream with no SDK.
type callStream struct {
	net.Conn
	w       *world
	replies *bufio.Reader
}

type replyFrame struct {
	Tag, Status int
	Key, Body   string
}

func (p *pod) openCalls() *callStream {
	conn, err := new(net.Dialer).DialContext(p.w.ctx, "tcp", p.Loopback.Address())
	p.w.Expect(err).NotTo(HaveOccurred())
	p.w.t.Cleanup(func() { _ = conn.Close() })
	s := &callStream{conn, p.w, bufio.NewReader(conn)}
	s.write("POST /v1/calls HTTP/1.1\r\nHost: sidecar\r\nAgentdrain-Protocol: 1\r\nConnection: Upgrade\r\nUpgrade: agentdrain-calls\r\n\r\n")
	response, err := http.ReadResponse(s.replies, nil)
	p.w.Expect(response, err).To(HaveHTTPStatus(http.StatusSwitchingProtocols))
	p.w.Expect(response.Body.Close()).To(Succeed())
	return s
}

func (s *callStream) write(text string) { s.w.Expect(io.WriteString(s, text)).To(Equal(len(text))) }

func (s *callStream) send(tag int, target, body string) {
	s.write(fmt.Sprintf("%d %s %d\n%s", tag, target, len(body), body))
}

func (s *callStream) receive() (f replyFrame) {
	var size int
	s.w.Expect(fmt.Fscanln(s.replies, &f.Tag, &f.Status, &f.Key, &size)).To(Equal(4))
	body := make([]byte, size)
	s.w.Expect(io.ReadFull(s.replies, body)).To(Equal(size))
	f.Body = string(body)
	return f
}

func TestACallStreamAnswersAsRequestsWould(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	a.start("a/b c")
	s := a.openCalls()
	s.send(7, "/v1/runs/a%2Fb%20c/checkpoint?epoch=1&seq=1", "line\nbreak")
	w.Expect(s.receive()).To(Equal(replyFrame{7, http.StatusOK, "-", "continue"}))
	a.expectPart("/v1/runs/a%2Fb%20c/state", []byte("line\nbreak"))

	const intent = "/v1/runs/a%2Fb%20c/intent?epoch=1&seq=2&key=k"
	s.send(8, intent, "")
	w.Expect(s.receive()).To(Equal(replyFrame{8, http.StatusOK, a.post(intent, "").Header.Get("Idempotency-Key"), "perform"}))
	for target, want := range map[string]OmegaMatcher{
		"/v1/runs/new/submit?handler=other":     refusal(http.StatusCreated, `"state":"Pending"`),
		"/v1/runs/r/checkpoint?epoch=1&seq=1":   refusal(http.StatusConflict, "fenced"),
		"/v1/runs/r/checkpoint?epoch=one&seq=1": refusal(http.StatusBadRequest, "epoch"),
		"/v1/runs//cancel":                      refusal(http.StatusBadRequest, "empty"),
		"/v1/events":                            refusal(http.StatusNotFound, "/v1/runs/{id}/{verb}"),
	} {
		s.send(9, target, "")
		w.Expect(s.receive()).To(And(HaveField("Tag", 9), want), target)
	}
	w.Expect(a.post("/v1/calls", "")).To(refusal(http.StatusBadRequest, "Upgrade"))
}

// Calls that come together share a transaction, and one look at the store.
func TestCallsThatComeTogetherAreToldFromTheirRepeats(t *testing.T) {
	w := newWorld(t)
	a := w.servingPod()
	a.start("r")
	a.signal("old", "")
	s, want := a.openCalls(), map[string]int{}
	var targets []string
	add := func(target string, created int) { targets, want[target] = append(targets, target, target), created }
	for n := range 50 {
		add(fmt.Sprintf("/v1/runs/new-%d/submit?handler=other", n), 1)
		add(fmt.Sprintf("/v1/runs/r/signal?name=approval&id=%d", n), 1)
	}
	a.post("/v1/runs/ended/submit?handler=other", "")
	a.post("/v1/runs/ended/cancel", "")
	add("/v1/runs/ended/submit?handler=other", 0)
	add("/v1/runs/r/signal?name=approval&id=old", 0)
	var frames strings.Builder
	for n, target := range targets {
		fmt.Fprintf(&frames, "%d %s 0\n", n+1, target)
	}
	s.write(frames.String())
	for range targets {
		reply := s.receive()
		w.Expect(reply.Status).To(BeElementOf(http.StatusOK, http.StatusCreated), reply.Body)
		if reply.Status == http.StatusCreated {
			want[targets[reply.Tag-1]]--
		}
	}
	w.Expect(want).To(HaveEach(0))
}

func TestAMalformedFrameEndsOnlyItsStream(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	turn := a.start("r")
	for _, line := range []string{"\n", "x /v1/runs/r/cancel 0\n", "1 /v1/runs/r/cancel -1\n", "1 /v1/runs/r/cancel 32768\n"} {
		s := a.openCalls()
		s.write(line)
		w.Expect(s.receive()).To(And(HaveField("Tag", 0), refusal(http.StatusBadRequest, "TAG TARGET LENGTH")), line)
		w.Expect(s.replies.ReadByte()).Error().To(MatchError(io.EOF))
	}
	w.Expect(turn.checkpoint("1")).To(Succeed())
}

func TestAnOutageFillsOnlySoMuchOfASidecar(t *testing.T) {
	w := newWorld(t, longLease)
	a := w.pod()
	w.ledger.Stop()
	s, state := a.openCalls(), strings.Repeat("x", loopback.MaxFrame-100)
	for tag := 1; tag <= 1000; tag++ {
		s.send(tag, "/v1/runs/r/checkpoint?epoch=1&seq=1", state)
	}
	w.Expect(s.receive()).To(And(HaveField("Tag", BeNumerically(">", 500)), refusal(http.StatusServiceUnavailable, "too many")))
}

func TestRunsThatShareAStreamGetTheirOwnReplies(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	var runs errgroup.Group
	for i := range 16 {
		turn := a.start(fmt.Sprint(i))
		runs.Go(func() error {
			// The sizes straddle the limit of a frame.
			for size := loopback.MaxFrame - 48; size < loopback.MaxFrame-32; size++ {
				if err := turn.Checkpoint(w.ctx, noise(size+i)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	w.Expect(runs.Wait()).To(Succeed())
	for i := range 16 {
		a.expectPart(fmt.Sprintf("/v1/runs/%d/state", i), noise(loopback.MaxFrame-33+i))
	}
}

func TestACallerWhoGivesUpDisturbsNoOther(t *testing.T) {
	w := newWorld(t, longLease)
	a := w.pod()
	hasty, patient := a.start("hasty"), a.start("patient")
	a.agent.Line.Mute()
	ctx, giveUp := context.WithCancel(w.ctx)
	abandoned := async(func() error { return hasty.Checkpoint(ctx, []byte("1")) })
	written := async(func() error { return patient.checkpoint("1") })
	w.Eventually(func() string { return a.raw(http.MethodGet, "/v1/runs/hasty/state", nil).Body }).Should(Equal("1"))
	giveUp()
	w.Eventually(abandoned).Should(Receive(MatchError(context.Canceled)))
	a.agent.Line.Thaw()
	w.Eventually(written).Should(Receive(Succeed()))
	w.Expect(hasty.checkpoint("2")).To(Succeed())
}
