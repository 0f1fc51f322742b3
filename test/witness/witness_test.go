package witness_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/test/witness"
)

const ms = time.Millisecond

// step is a whole step of run "r": its start at the given time, and its end one step later.
func step(n int, host string, at time.Duration) []witness.Event {
	return []witness.Event{
		{Run: "r", Step: n, Source: host, At: at},
		{Run: "r", Step: n, Source: host, At: at + witness.StepTime, End: true},
	}
}

func TestTallyOfOneRun(t *testing.T) {
	for name, c := range map[string]struct {
		events []witness.Event
		want   witness.Run
	}{
		"never heard of": {nil, witness.Run{Steps: 2}},
		"handed off": {
			slices.Concat(step(0, "a", 0), step(1, "b", 1050*ms)),
			witness.Run{Steps: 2, Done: 2, Stall: 50 * ms, Hosts: []string{"a", "b"}},
		},
		"killed in its first step": {
			slices.Concat(step(0, "a", 0)[:1], step(0, "b", 700*ms), step(1, "b", 1700*ms)),
			witness.Run{Steps: 2, Done: 2, Repeated: 1, Stall: 700 * ms, Hosts: []string{"a", "b"}},
		},
		"killed between a step and its checkpoint": {
			slices.Concat(step(0, "a", 0), step(0, "b", 1100*ms), step(1, "b", 2100*ms)),
			witness.Run{Steps: 2, Done: 2, Repeated: 1, Stall: 1100 * ms, Hosts: []string{"a", "b"}},
		},
		"skipped a step": {
			slices.Concat(step(0, "a", 0), step(2, "a", 1000*ms)),
			witness.Run{Steps: 2, Done: 1, Hosts: []string{"a"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(witness.Tally(c.events, map[string]int{"r": 2}).Runs["r"]).To(Equal(c.want))
		})
	}
}

func TestTallyAddsUpOnlyTheRunsAskedFor(t *testing.T) {
	events := slices.Concat(step(0, "a", 0)[:1], step(0, "b", 300*ms), []witness.Event{{Run: "other", End: true}})
	report := witness.Tally(events, map[string]int{"r": 1, "silent": 1})
	report.Runs = nil
	NewWithT(t).Expect(report).To(Equal(witness.Report{Completed: 1, Unfinished: 1, Repeated: 1, StepsDone: 1, WorstStall: 300 * ms}))
}

func TestHandlerKeepsScopesApartAndRefusesBadReports(t *testing.T) {
	g := NewWithT(t)
	handler := witness.Handler()
	get := func(target string) *httptest.ResponseRecorder {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, nil)
		request.RemoteAddr = "10.78.1.5:4000"
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, request)
		return reply
	}
	g.Expect(get("/mine/step?run=r&step=3&at=end")).To(HaveHTTPStatus(http.StatusOK))
	g.Expect(get("/theirs/step?run=r&step=0&at=start")).To(HaveHTTPStatus(http.StatusOK))
	for _, bad := range []string{"step=0&at=end", "run=r&step=x&at=end", "run=r&step=-1&at=end", "run=r&step=0&at=middle"} {
		g.Expect(get("/mine/step?" + bad)).To(HaveHTTPStatus(http.StatusBadRequest))
	}

	var events []witness.Event
	g.Expect(json.Unmarshal(get("/mine/events").Body.Bytes(), &events)).To(Succeed())
	g.Expect(events).To(HaveLen(1))
	g.Expect(events[0]).To(Equal(witness.Event{Run: "r", Step: 3, End: true, Source: "10.78.1.5", At: events[0].At}))
}

func TestABlockedStepWaitsForTheReleaseOfItsOwnRun(t *testing.T) {
	g := NewWithT(t)
	handler := witness.Handler()
	call := func(method, target string) chan struct{} {
		answered := make(chan struct{})
		go func() {
			defer close(answered)
			handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), method, target, nil))
		}()
		return answered
	}
	<-call(http.MethodGet, "/mine/block/1/step?run=r&step=0&at=start")
	blocked, waiting := call(http.MethodGet, "/mine/block/1/step?run=r&step=1&at=start"), call(http.MethodGet, "/mine/released?run=r")
	<-call(http.MethodPost, "/mine/release?run=other")
	<-call(http.MethodPost, "/theirs/release?run=r")
	g.Consistently(blocked).ShouldNot(BeClosed())
	g.Expect(waiting).NotTo(BeClosed())

	<-call(http.MethodPost, "/mine/release?run=other&run=r")
	<-blocked
	<-waiting
}
