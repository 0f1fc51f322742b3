package system_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

func TestAnyPodAnswersForAResult(t *testing.T) {
	w := newWorld(t)
	a, b := w.pod(), w.pod()
	turn := a.start("r")
	w.Expect(turn.Input).To(BeEquivalentTo("input of r"))
	w.Expect(turn.State).To(BeNil())
	result := make(chan []byte, 1)
	go func() {
		bytes, _ := b.agent.Result(w.ctx, "r")
		result <- bytes
	}()
	w.Consistently(result).ShouldNot(Receive())
	turn.succeed("42")
	w.Eventually(result).Should(Receive(BeEquivalentTo("42")))

	_, err := b.agent.Result(w.ctx, "other")
	w.Expect(err).To(MatchError(agentdrain.ErrNotFound))
}

func TestOnlyASuccessIsReadAsOne(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	success := func(id, wait string) answer { return a.raw(http.MethodGet, "/v1/runs/"+id+"/success?wait="+wait, nil) }
	turn := a.start("r")
	for _, wait := range []string{"", "10ms"} {
		w.Expect(success("r", wait)).To(refusal(http.StatusConflict, "is Running"))
	}
	w.Expect(success("r", "soon")).To(refusal(http.StatusBadRequest, "wait must be a duration"))
	w.Expect(success("nobody", "1h").Status).To(Equal(http.StatusNotFound))

	// The first answer comes from the transaction that ends the run, and the second from the store.
	expectOnEnd := func(id string, end func(), want OmegaMatcher) {
		waiting := make(chan answer, 1)
		go func() { waiting <- success(id, "1h") }()
		w.Consistently(waiting).ShouldNot(Receive())
		end()
		w.Eventually(waiting).Should(Receive(want), id)
		w.Expect(success(id, "1h")).To(want, id)
	}
	expectOnEnd("r", func() { turn.fail(errors.New("no result")) }, refusal(http.StatusConflict, "is Failed"))
	for id, result := range map[string]string{"empty": "", "packed": strings.Repeat("é", 1<<10), "chunked": string(noise(100 << 10))} {
		turn := a.start(id)
		expectOnEnd(id, func() { turn.succeed(result) }, And(HaveField("Status", http.StatusOK), HaveField("Body", result)))
	}
}

func TestASmallInputComesWithItsAssignment(t *testing.T) {
	w := newWorld(t, longLease)
	a := w.servingPod()
	for _, input := range []string{"", "short", strings.Repeat("packed ", 1<<10)} {
		id := fmt.Sprint(len(input))
		a.agent.Line.Freeze()
		w.Expect(a.post("/v1/runs/"+id+"/start?handler=work", input).Status).To(Equal(http.StatusCreated))
		a.Uplink.Freeze()
		a.agent.Line.Thaw()
		w.Expect(a.next().Input).To(BeEquivalentTo(input))
		a.Uplink.Thaw()
		a.expectPart("/v1/runs/"+id+"/input", []byte(input))
	}
}

func TestAnErrorOrAPanicFailsOnlyItsRun(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	neighbour := a.start("neighbour")
	a.start("erring").fail(errors.New("no tokens left"))
	a.start("panicking").outcome <- func() ([]byte, error) { panic("boom") }
	for id, message := range map[string]string{"erring": "no tokens left", "panicking": "panic: boom"} {
		_, err := a.agent.Result(w.ctx, id)
		w.Expect(err).To(And(HaveField("State", agentdrain.Failed), HaveField("Message", message)))
	}
	w.Expect(neighbour.checkpoint("1")).To(Succeed())
}

func TestAnIDStartsOneRunEvenAfterItEndedAndTheLedgerRestarted(t *testing.T) {
	w := newWorld(t)
	a, b := w.pod(), w.pod()
	turn := a.start("r")
	w.Expect(b.agent.Start(w.ctx, "r", "work", turn.Input)).To(HaveField("State", agentdrain.Running))
	turn.succeed("first")
	a.awaitState(agentdrain.Succeeded)
	w.ledger.Stop()
	w.ledger.Start()
	w.Expect(b.agent.Submit(w.ctx, "r", "work", turn.Input)).To(HaveField("State", agentdrain.Succeeded))
	w.Expect(b.agent.Result(w.ctx, "r")).To(BeEquivalentTo("first"))
	w.Expect(b.turns).To(BeEmpty())
	w.Expect(w.View().Runs).To(HaveKeyWithValue(run.Succeeded, 1))
}

func TestSubmittedRunsWaitForRoomAndStartIsRefused(t *testing.T) {
	w := newWorld(t, func(p *run.Policy) { p.MaxPerPod = 1 })
	a := w.pod()
	first := a.start("first")
	a.submit("second")
	a.submit("third")
	_, err := a.agent.Start(w.ctx, "direct", "work", nil)
	w.Expect(err).To(MatchError(agentdrain.ErrRefused))
	w.Expect(a.info("second").State).To(Equal(agentdrain.Pending))
	first.succeed("")
	w.Expect(a.next().ID).To(Equal("second"))
	w.Expect(w.pod().next().ID).To(Equal("third"))
}

func TestIDsAreText(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	for _, id := range []string{"a/b/../c", "sp ace?x=1#%2F", "'; DROP TABLE runs; --", "日本語", "...", strings.Repeat("x", run.MaxName)} {
		turn := a.start(id)
		w.Expect(turn.ID).To(Equal(id))
		turn.succeed(id)
		w.Expect(a.agent.Result(w.ctx, id)).To(BeEquivalentTo(id))
	}
	for id, cause := range map[string]string{
		"": "empty", "..": `may not be ".."`, "a\nb": "control", "\xff": "UTF-8", strings.Repeat("x", run.MaxName+1): "limit is 512",
	} {
		_, err := a.agent.Start(w.ctx, id, "work", nil)
		w.Expect(err).To(MatchError(ContainSubstring(cause)))
	}
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	a.start("r")
	for path, cause := range map[string]string{
		"/v1/runs/x/start":                            "handler name is empty",
		"/v1/runs/x/start?handler=other":              `no attached process has the handler \"other\"`,
		"/v1/runs/x/submit?handler=work&expected=1":   "expected must be a duration",
		"/v1/runs/r/checkpoint?epoch=1":               "needs an epoch and a seq",
		"/v1/runs/r/checkpoint?epoch=one&seq=1":       "epoch must be a whole number",
		"/v1/runs/r/checkpoint?epoch=1&seq=1&bad=%zz": "query is malformed",
		"/v1/processes/p/attach":                      "must be JSON",
	} {
		w.Expect(a.post(path, "")).To(refusal(http.StatusBadRequest, cause), path)
	}
	w.Expect(a.post("/v1/runs/r/explode", "")).To(refusal(http.StatusNotFound, "no operation"))

	request, _ := http.NewRequestWithContext(w.ctx, http.MethodGet, "http://"+a.Loopback.Address()+"/v1/runs/r/input", http.NoBody)
	w.Expect(http.DefaultClient.Do(request)).To(HaveHTTPStatus(http.StatusBadRequest)) //nolint:bodyclose // The test ends.
}

func TestAWriteIsAppliedOnceAndASeqIsNotReused(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	a.start("r")
	for range 2 {
		w.Expect(a.post("/v1/runs/r/checkpoint?epoch=1&seq=5", "five")).To(HaveField("Body", "continue"))
	}
	w.Expect(a.post("/v1/runs/r/checkpoint?epoch=1&seq=5", "other")).To(refusal(http.StatusConflict, "seq 5"))
	w.Expect(a.post("/v1/runs/r/checkpoint?epoch=1&seq=4", "four")).To(refusal(http.StatusConflict, "seq 4"))
	w.Expect(a.info("r").Checkpoints).To(BeEquivalentTo(1))
	w.Expect(a.raw(http.MethodGet, "/v1/runs/r/state", nil)).To(HaveField("Body", "five"))
	for range 2 {
		w.Expect(a.post("/v1/runs/r/succeed?epoch=1&seq=6", "done")).To(HaveField("Body", "stop"))
	}
}
