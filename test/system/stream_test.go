package system_test

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

func (p *pod) follow(cursor string) chan agentdrain.Event {
	events := make(chan agentdrain.Event, 100_000)
	go func() {
		defer close(events)
		for event, err := range p.agent.Follow(p.w.ctx, "r", cursor) {
			if err != nil {
				event = agentdrain.Event{Kind: "error", Data: []byte(err.Error())}
			}
			events <- event
		}
	}()
	return events
}

func (w *world) emit(t *turn, events ...string) {
	w.t.Helper()
	for _, event := range events {
		w.Expect(t.Emit(w.ctx, []byte(event))).To(Succeed())
	}
}

func (w *world) expectEvent(events chan agentdrain.Event, kind agentdrain.EventKind, data string) (event agentdrain.Event) {
	w.t.Helper()
	select {
	case event = <-events:
	case <-w.ctx.Done():
	}
	w.Expect(fmt.Sprintf("%s %s", event.Kind, event.Data)).To(HavePrefix(fmt.Sprintf("%s %s", kind, data)))
	return event
}

func TestAStreamGoesOnThroughAHandoffAndRestarts(t *testing.T) {
	w := newWorld(t)
	old, successor := w.pod(), w.servingPod()
	turn := old.start("r")
	events := successor.follow("")
	w.emit(turn, "a", "", "\x00\n")
	cursor := w.expectEvent(events, agentdrain.Data, "a").Cursor
	old.Uplink.Mute()
	w.emit(turn, "its reply is lost")
	w.ledger.Stop()
	w.ledger.Start()
	old.Uplink.Cut()
	successor.Stop()
	successor.Start()
	old.Drain()
	w.Eventually(func() error { return turn.checkpoint("1") }).Should(MatchError(agentdrain.ErrHandedOff))
	turn = successor.next()
	w.emit(turn, "b")
	turn.succeed("")

	for _, stream := range []chan agentdrain.Event{events, old.follow(cursor)} {
		for _, data := range []string{"", "\x00\n", "its reply is lost", "b"} {
			w.expectEvent(stream, agentdrain.Data, data)
		}
		w.expectEvent(stream, agentdrain.End, `{"id":"r","handler":"work","state":"Succeeded"`)
		w.Eventually(stream).Should(BeClosed())
	}
}

func TestARepeatedStepStartsWithAReset(t *testing.T) {
	w := newWorld(t)
	a, b := w.pod(), w.pod()
	turn := a.start("r")
	events := b.follow("")
	w.emit(turn, "kept")
	w.Expect(turn.checkpoint("1")).To(Succeed())
	w.emit(turn, "void")
	kept := w.expectEvent(events, agentdrain.Data, "kept")
	void := w.expectEvent(events, agentdrain.Data, "void")
	a.agent.Kill()
	w.emit(b.next(), "again")
	for _, stream := range []chan agentdrain.Event{events, b.follow(void.Cursor)} {
		w.expectEvent(stream, agentdrain.Reset, kept.Cursor)
		w.Expect(w.expectEvent(stream, agentdrain.Data, "again").Cursor).NotTo(Equal(void.Cursor))
	}
}

func TestASlowFollowerSlowsNobodyAndMissesNothing(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	turn := a.start("r")
	const count = 600
	padding, resume := strings.Repeat("x", 32<<10), make(chan struct{})
	slow := async(func() error {
		n := 0
		for event, err := range a.agent.Follow(w.ctx, "r", "") {
			if <-resume; err != nil || event.Kind == agentdrain.Data && string(event.Data) != fmt.Sprint(n, padding) {
				return fmt.Errorf("event %d is %.20q: %w", n, event.Data, err)
			}
			n++
		}
		w.Expect(n).To(Equal(count + 1))
		return nil
	})
	quick := a.follow("")
	for n := range count {
		w.emit(turn, fmt.Sprint(n, padding))
	}
	turn.succeed("")
	for n := range count {
		w.expectEvent(quick, agentdrain.Data, fmt.Sprint(n, "x"))
	}
	close(resume)
	w.Eventually(slow).Should(Receive(Succeed()))
}

func TestEmitWaitsOnlyWhenItsBufferIsFull(t *testing.T) {
	w := newWorld(t)
	turn := w.pod().start("r")
	w.ledger.Stop()
	w.emit(turn, "with no ledger")
	w.Expect(turn.Emit(w.ctx, make([]byte, run.MaxEvent+1))).To(MatchError(agentdrain.ErrTooLarge))
	patient, cancel := context.WithTimeout(w.ctx, time.Second)
	defer cancel()
	accepted := 0
	for turn.Emit(patient, make([]byte, run.MaxEvent)) == nil {
		accepted++
	}
	w.Expect(accepted).To(BeNumerically("<=", 2))
	w.ledger.Start()
	w.Expect(turn.checkpoint("1")).To(Succeed())
}

func TestServerSentEventsKeepUsersTextAsData(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	turn := a.start("r")
	w.emit(turn, "first", " two\r\nlines\n\nevent: end\rid: 9")
	turn.succeed("")
	first := w.expectEvent(a.follow(""), agentdrain.Data, "first").Cursor
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) { a.agent.ServeEvents(out, r, "r") }))
	defer server.Close()
	get := func(lastEventID string) (status int, lines []string) {
		request, _ := http.NewRequestWithContext(w.ctx, http.MethodGet, server.URL, http.NoBody)
		request.Header.Set("Last-Event-ID", lastEventID)
		response, err := http.DefaultClient.Do(request)
		w.Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		for scanner := bufio.NewScanner(response.Body); scanner.Scan(); {
			lines = append(lines, scanner.Text())
		}
		return response.StatusCode, lines
	}
	_, lines := get(first)
	w.Expect(lines).To(HaveExactElements("retry: 250", "",
		HavePrefix("id: "), "data:  two", "data: lines", "data: ", "data: event: end", "data: id: 9", "",
		"event: end", HavePrefix("id: "), ContainSubstring("Succeeded"), ""))
	for _, foreign := range []string{"1", first + "00"} {
		status, lines := get(foreign)
		w.Expect(answer{Status: status, Body: lines[0]}).To(refusal(http.StatusBadRequest, "not a cursor"))
	}
}

func TestBadEventsAreRefusedWhole(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	a.start("r")
	for body, cause := range map[string]string{
		"r 1 1 5\nhi": "followed by so many bytes", "r 1 1 1\nar 1 3 1\nb": "one after another", "r 0 1 1\na": "needs an epoch",
	} {
		w.Expect(a.post("/v1/events", body)).To(refusal(http.StatusBadRequest, cause))
	}
	w.Expect(a.post("/v1/events", "r 1 2 1\na")).To(ok("the next is not number 2"))
	w.Expect(a.post("/v1/events", strings.Repeat("x", 2*run.MaxEvent+1))).To(refusal(http.StatusRequestEntityTooLarge, "limit"))
}
