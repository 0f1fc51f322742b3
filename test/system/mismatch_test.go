package system_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

// owner writes as a turn's owner with no SDK, so that a test sees each verdict.
type owner struct {
	*pod
	turn *turn
	seq  int
}

func (p *pod) owning(t *turn) *owner { return &owner{pod: p, turn: t} }

// write takes a verb, with its query if it has one.
func (o *owner) write(verb, body string) answer {
	o.w.t.Helper()
	o.seq++
	verb, query, _ := strings.Cut(verb, "?")
	return o.post(fmt.Sprintf("/v1/runs/%s/%s?epoch=%d&seq=%d&%s", o.turn.ID, verb, o.turn.Epoch, o.seq, query), body)
}

func (p *pod) get(path string) answer {
	p.w.t.Helper()
	return p.raw(http.MethodGet, "/v1/runs/"+path, nil)
}

func says(word string) OmegaMatcher { return HaveField("Body", word) }

func created() OmegaMatcher { return HaveField("Status", http.StatusCreated) }

func conflict(text string) OmegaMatcher { return refusal(http.StatusConflict, text) }

// bodies has a pair of small bodies, and a pair that are stored in chunks and differ only in the last byte.
func bodies() [][2]string {
	large := string(noise(200 << 10))
	return [][2]string{{"", "two"}, {large + "1", large + "2"}}
}

func TestAnIDTakesOnlyTheRequestThatCreatedIt(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	for i, inputs := range bodies() {
		path := fmt.Sprintf("/v1/runs/%d/", i)
		w.Expect(a.post(path+"submit?handler=work&key=k", inputs[0])).To(created())
		for _, state := range []string{"live", "ended"} {
			w.Expect(a.post(path+"start?handler=work&key=k&deadline=1h", inputs[0])).To(ok(""), state)
			w.Expect(w.admin(http.MethodPost, fmt.Sprint("submit?handler=work&key=k&run=", i), inputs[0])).To(ok(""), state)
			w.Expect(a.post(path+"submit?handler=work&key=k", inputs[1])).To(conflict("another input"), state)
			w.Expect(a.post(path+"submit?handler=other&key=k", inputs[0])).To(conflict("another handler"), state)
			w.Expect(a.post(path+"submit?handler=work", inputs[0])).To(conflict("another key"), state)
			a.post(path+"cancel", "")
		}
		w.Expect(a.get(fmt.Sprint(i, "/input"))).To(says(inputs[0]))
	}
}

func TestASignalWithAnotherPayloadIsAConflictAndAnUntakenOneShows(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	turn := a.start("r")
	for i, payloads := range bodies() {
		path := fmt.Sprint("/v1/runs/r/signal?name=approval&id=", i)
		w.Expect(a.post(path, payloads[0])).To(created())
		w.Expect(a.post(path, payloads[0])).To(ok(""))
		w.Expect(a.post(path, payloads[1])).To(conflict("another payload"))
	}
	w.Expect(turn.park(0)).To(MatchError(agentdrain.ErrParked))
	a.next().succeed("")
	a.awaitState(agentdrain.Succeeded)
	w.Expect(a.get("r")).To(ok(`"untakenSignals":[{"name":"approval","id":"1"}]`))
}

func TestAnEffectWithOtherArgumentsNeverGetsTheOldReceipt(t *testing.T) {
	for _, outcome := range []string{"done", "unknown"} {
		t.Run(outcome, func(t *testing.T) {
			w := newWorld(t)
			a := w.pod()
			const intent = "intent?key=mail&recovery=idempotent&fingerprint="
			o := a.owning(a.start("r"))
			first := o.write(intent+"alice", "")
			o.write("receipt?key=mail&outcome="+outcome, "sent to Alice")
			w.ledger.Stop()
			w.ledger.Start()
			w.Expect(o.write(intent+"bob", "")).To(says("stop"))
			w.Expect(a.get("r")).To(And(ok(`"Held","cause":"Mismatch"`), ok(`"mismatch":{"kind":"effect","key":"mail"}`)))

			w.Expect(w.admin(http.MethodPost, "resolve?run=r&outcome=not-done", "")).To(ok("Pending"))
			o = a.owning(a.next())
			second := o.write(intent+"bob", "")
			w.Expect(second).To(says("perform"))
			w.Expect(second.Header.Get("Idempotency-Key")).NotTo(Equal(first.Header.Get("Idempotency-Key")))
			o.write("receipt?key=mail", "sent to Bob")
			w.Expect(o.write(intent+"bob", "")).To(says("replay"))
			w.Expect(o.write(intent, "")).To(says("replay"))

			w.Expect(o.write(intent+"carol", "")).To(says("stop"))
			w.Expect(w.admin(http.MethodPost, "resolve?run=r&outcome=done", "no need")).To(ok("Pending"))
			w.Expect(a.owning(a.next()).write(intent+"carol-reworded", "").Status).To(Equal(http.StatusOK))
			w.Expect(a.get("r/receipt?key=mail")).To(says("no need"))
			w.Expect(a.info("r").State).To(Equal(agentdrain.Running))
		})
	}
}

func TestTheIDOfOneSlashIsRefused(t *testing.T) {
	w := newWorld(t)
	_, err := w.pod().agent.Submit(w.ctx, "/", "work", nil)
	w.Expect(err).To(MatchError(ContainSubstring(`may not be "/"`)))
	w.Expect(w.admin(http.MethodPost, "submit?handler=work&run=/", "").Status).To(Equal(http.StatusBadRequest))
}

func TestARunWhoseHandlerNoPodHasSaysSo(t *testing.T) {
	w := newWorld(t)
	a := w.servingPod()
	const cause = `"Pending","cause":"NoHandler"`
	w.Expect(a.post("/v1/runs/r/submit?handler=worq", "")).To(refusal(http.StatusCreated, cause))
	w.Expect(a.get("r")).To(ok(cause))
	w.Expect(w.admin(http.MethodGet, "list", "")).To(ok(cause))
}
