package system_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

func (w *world) history() (lines []string) {
	var history []run.Transition
	w.Expect(json.Unmarshal([]byte(w.admin(http.MethodGet, "history?run=r", "").Body), &history)).To(Succeed())
	for _, t := range history {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(t.N, " ", t.After, " ", t.State, " ", t.Pod)), " "))
	}
	return lines
}

func TestARunsHistorySaysWhereItWentAndWhy(t *testing.T) {
	w := newWorld(t)
	a, b := w.pod(), w.servingPod()
	turn := a.start("r")
	a.Drain()
	w.Expect(turn.checkpoint("1")).To(MatchError(agentdrain.ErrHandedOff))
	b.next()
	b.agent.Kill()
	b.restartAgent()
	turn = b.next()
	w.Expect(w.history()).To(HaveExactElements("1 Running "+a.UID, "2 Handoff Running "+b.UID, "3 Crash Pending", "4 Running "+b.UID))

	for n := range run.MaxHistory / 2 {
		b.signal(fmt.Sprint(n), "")
		w.Expect(turn.park(0)).To(MatchError(agentdrain.ErrParked))
		turn = b.next()
	}
	w.Expect(w.history()).To(And(HaveLen(run.MaxHistory), ContainElement("5 Pending"), ContainElement("104 Running "+b.UID)))
	w.Expect(w.admin(http.MethodGet, "history?run=other", "").Status).To(Equal(http.StatusNotFound))
}

func TestATraceContextComesFromTheHeadersTooAndABadOneIsDropped(t *testing.T) {
	const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	w := newWorld(t)
	a := w.pod()
	for n, c := range []struct {
		parent, state string
		want          map[string]string
	}{
		{parent, "a=b", map[string]string{"traceparent": parent, "tracestate": "a=b"}},
		{parent, strings.Repeat("a", 513), map[string]string{"traceparent": parent}},
		{strings.Replace(parent, "b7ad6b7169203331", "0000000000000000", 1), "a=b", nil},
		{"nonsense", "", nil},
	} {
		url := fmt.Sprintf("http://%s/v1/runs/%d/submit?handler=work", a.Loopback.Address(), n)
		request, _ := http.NewRequestWithContext(w.ctx, http.MethodPost, url, http.NoBody)
		request.Header = http.Header{"Agentdrain-Protocol": {"1"}, "Traceparent": {c.parent}, "Tracestate": {c.state}}
		w.Expect(http.DefaultClient.Do(request)).To(HaveHTTPStatus(http.StatusCreated)) //nolint:bodyclose // The test ends.
		w.Expect(a.next().Trace).To(Equal(c.want))
	}
}
