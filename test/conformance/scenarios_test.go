//go:build conformance

package conformance_test

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/podconfig"
	"github.com/agentdrain/agentdrain/internal/run"
)

var scenarios = map[string]func(*stage){
	"results and errors": resultsAndErrors,
	"handoff":            handoff,
	"fencing":            fencing,
	"lost replies":       lostReplies,
	"sidecar restart":    sidecarRestart,
	"effects":            effects,
	"effects and a kill": effectsAndAKill,
	"signals":            signals,
	"streams":            streams,
	"cancellation":       cancellation,
	"threads and slots":  threadsAndSlots,
	"shutdown order":     shutdownOrder,
}

func (s *stage) admin(method, verb string) string {
	_, reply := s.ledger.CallAdmin(s.t.Context(), "", method, run.Ref{Namespace: "test", Name: "agent"}, verb, "")
	return reply
}

func (s *stage) show() string { return s.admin(http.MethodGet, "show?run=r") }

func resultsAndErrors(s *stage) {
	a := s.puppet()
	for _, id := range []string{"a/../b c?%2F+#", "日本語🙂", "..."} {
		s.Expect(a.start("run", id, "data", id)).To(has("run", id, "input", id, "state", nil, "signal", nil, "epoch", 1.0))
		a.must("emit", "run", id, "data", id)
		a.must("return", "run", id, "data", id)
		s.Expect(a.do("result", "run", id)).To(value(id))
		s.Expect(a.do("start", "run", id)).To(value("Succeeded"))
	}
	for _, id := range []string{"", "..", "a\nb"} {
		s.Expect(a.do("start", "run", id)).To(failure("invalid"), id)
	}
	s.Expect(a.do("result", "run", "nobody")).To(failure("not_found"))

	a.start()
	large := strings.Repeat("é0123456", 1<<18)
	a.must("checkpoint", "data", large)
	s.Expect(a.do("checkpoint", "data", strings.Repeat("x", run.MaxPayload+1))).To(failure("too_large"))
	a.must("throw", "data", "no tokens left")
	s.Expect(a.do("result")).To(failure("failed"))
	s.Expect(s.admin(http.MethodGet, "read?run=r&part=result")).To(ContainSubstring("no tokens left"))
	a.must("retry")
	state, _ := a.event("run")["state"].(string)
	s.Expect(strings.Compare(state, large)).To(BeZero())
}

func handoff(s *stage) {
	old, successor := s.puppet(), s.puppet()
	trace := map[string]any{"traceparent": "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", "tracestate": "a=b c,d=e"}
	old.start("data", "question", "trace", trace)
	old.must("checkpoint", "data", "1")
	old.Declare(func(d *run.PodDeclaration) { d.Drain, d.NoWait = run.ReasonRollout, true })
	old.event("draining")
	s.Expect(old.do("checkpoint", "data", "")).To(failure("handed_off"))
	s.Expect(old.event("left")).To(has("why", "handed_off"))
	s.Expect(successor.event("run")).To(has("input", "question", "state", "", "epoch", 2.0, "trace", trace))
	s.Expect(old.AwaitRecord().Tally).To(Equal(run.Tally{Admitted: 1, HandedOff: 1}))
	s.Expect(old.do("start", "run", "late")).To(failure("refused"))
	successor.must("return", "data", "answer")
	s.Expect(old.do("result")).To(value("answer"))
}

func fencing(s *stage) {
	a := s.puppet()
	a.start("run", "idle")
	a.start()
	a.must("checkpoint", "data", "1")
	a.Uplink.Freeze()
	late := a.send("checkpoint", "data", "zombie")
	a.unanswered(late)
	s.admin(http.MethodPost, "stop?all")
	a.Uplink.Thaw()
	s.Expect(a.reply(late)).To(failure("fenced"))
	s.Expect([]line{a.event("left"), a.event("left")}).To(ConsistOf(has("run", "r", "why", "fenced"), has("run", "idle", "why", "fenced")))
	a.must("retry")
	s.Expect(a.event("run")).To(has("state", "1", "epoch", 2.0))
	a.must("checkpoint", "data", "2")
}

// The sidecar restarts as each reply is lost, since a cut alone would read as the agent's death.
func lostReplies(s *stage) {
	a := s.puppet()
	a.start()
	lose := func(stored string, op string, fields ...any) line {
		s.t.Helper()
		a.wire.Mute()
		id := a.send(op, fields...)
		s.Eventually(s.show).Should(ContainSubstring(stored))
		a.unanswered(id)
		a.Stop()
		a.wire.Cut()
		a.Start()
		return a.reply(id)
	}
	s.Expect(lose(`"checkpoints":1`, "checkpoint", "data", "1")).NotTo(HaveKey("error"))
	s.Expect(lose("Running", "effect", "key", "email", "data", "sent")).To(value("sent"))
	a.event("perform")
	a.never("perform")
	s.Expect(lose("Parked", "park", "name", "approval")).To(Or(failure("parked"), failure("fenced")))
	s.Expect(s.show()).To(ContainSubstring(`"state":"Parked","epoch":1,"checkpoints":2`))
}

func sidecarRestart(s *stage) {
	a := s.puppet()
	a.start()
	a.Stop()
	a.must("emit", "data", "meanwhile")
	checkpoint, describe := a.send("checkpoint", "data", "1"), a.send("describe")
	a.unanswered(checkpoint)
	a.Start()
	s.Expect(a.reply(checkpoint)).NotTo(HaveKey("error"))
	s.Expect(a.reply(describe)).To(value("Running"))
	s.Eventually(a.Ready).Should(BeTrue())
	s.ledger.Stop()
	checkpoint = a.send("checkpoint", "data", "2")
	a.unanswered(checkpoint)
	s.ledger.Start()
	s.Expect(a.reply(checkpoint)).NotTo(HaveKey("error"))
	a.never("left")
	a.never("run")

	// Only a sidecar that was told what the process holds can move the run before the lease is out.
	a.kill()
	s.Expect(s.puppetIn(a.Pod).event("run")).To(has("state", "2", "epoch", 2.0))
}

func effects(s *stage) {
	a := s.puppet()
	a.start()
	s.Expect(a.do("effect", "key", "a b&c", "data", "first")).To(value("first"))
	s.Expect(a.do("effect", "key", "a b&c", "data", "second")).To(value("first"))
	key := a.event("perform")["idempotencyKey"]
	a.never("perform")

	s.Expect(a.do("effect", "key", "refused", "perform", "not-done")).To(failure("other"))
	s.Expect(a.do("effect", "key", "refused", "data", "sent")).To(value("sent"))
	again := a.event("perform")["idempotencyKey"]
	s.Expect(again).To(And(HaveLen(36), Not(Equal(key)), Equal(a.event("perform")["idempotencyKey"])))

	s.Expect(a.do("effect", "key", "slow", "perform", "hang", "withinMs", 100, "recovery", "reconcile")).To(failure("other"))
	s.Expect(a.do("effect", "key", "slow", "recovery", "reconcile", "data", "sent")).To(value("sent"))
	a.event("reconcile")

	s.Expect(a.do("effect", "key", "unknown", "perform", "error")).To(failure("other"))
	s.Expect(a.do("effect", "key", "unknown")).To(failure("fenced"))
	s.Expect(s.show()).To(And(ContainSubstring(`"Held"`), ContainSubstring(`"unknownEffects":["unknown"]`)))
}

func effectsAndAKill(s *stage) {
	a, keys := s.puppet(), map[string]any{}
	for _, recovery := range []string{"idempotent", "reconcile"} {
		a.start("run", recovery)
		a.send("effect", "run", recovery, "key", "email", "recovery", recovery, "perform", "hang")
		keys[recovery] = a.event("perform")["idempotencyKey"]
	}
	a.start()
	a.send("effect", "key", "email", "perform", "hang")
	a.event("perform")
	a.kill()

	b := s.puppet()
	s.Expect([]any{b.event("run")["run"], b.event("run")["run"]}).To(ConsistOf("idempotent", "reconcile"))
	s.Expect(b.do("effect", "run", "idempotent", "key", "email", "recovery", "idempotent", "data", "sent")).To(value("sent"))
	s.Expect(b.event("perform")).To(has("idempotencyKey", keys["idempotent"]))
	s.Expect(b.do("effect", "run", "reconcile", "key", "email", "recovery", "reconcile", "found", true)).To(value("found"))
	s.Expect(b.event("reconcile")).To(has("idempotencyKey", keys["reconcile"]))
	b.never("perform")
	s.Expect(b.do("describe")).To(value("Held"))
	s.Expect(b.do("retry")).To(failure("conflict"))
}

func signals(s *stage) {
	a := s.puppet()
	a.start()
	park := func(timeout int) {
		s.t.Helper()
		s.Expect(a.do("park", "name", "ok?", "data", "draft", "timeoutMs", timeout)).To(failure("parked"))
		s.Expect(a.event("left")).To(has("why", "parked"))
	}
	a.must("signal", "name", "ok?", "data", "early")
	a.must("signal", "name", "ok?", "data", "a repeat")
	park(0)
	s.Expect(a.event("run")).To(has("state", "draft", "signal", has("name", "ok?", "data", "early", "timedOut", false)))
	park(0)
	s.Expect(a.do("describe")).To(value("Parked"))
	a.must("signal", "name", "ok?", "signalId", "2 of 2", "data", "second")
	s.Expect(a.event("run")).To(has("signal", has("data", "second")))
	park(50)
	s.Expect(a.event("run")).To(has("signal", has("timedOut", true)))
}

func streams(s *stage) {
	a, b := s.puppet(), s.puppet()
	a.start()
	following := b.send("follow")
	tokens := []string{"", "line\nbreak é", strings.Repeat("y", run.MaxEvent)}
	for n := range 200 {
		tokens = append(tokens, fmt.Sprint(n))
	}
	for _, token := range tokens {
		a.send("emit", "data", token)
	}
	s.Expect(a.do("emit", "data", strings.Repeat("y", run.MaxEvent+1))).To(failure("too_large"))
	a.must("checkpoint", "data", "1")
	a.must("emit", "data", "void")
	var covered any
	for n, token := range tokens {
		event := b.event("follow")
		s.Expect(strings.Compare(event["data"].(string), token)).To(BeZero(), "event %d", n)
		covered = event["cursor"]
	}
	s.Expect(b.event("follow")).To(has("kind", "data", "data", "void"))
	b.Stop()
	b.Start()
	// A run that is sent to the last sidecar would wait a lease for a process to claim it.
	s.Eventually(b.Ready).Should(BeTrue())
	a.kill()
	b.event("run")
	b.must("emit", "data", "again")
	b.must("return")
	s.Expect(b.event("follow")).To(has("kind", "reset", "data", covered))
	again := b.event("follow")
	s.Expect(again).To(has("kind", "data", "data", "again"))
	s.Expect(b.event("follow")).To(has("kind", "end", "data", ContainSubstring("Succeeded")))
	s.Expect(b.reply(following)).NotTo(HaveKey("error"))

	b.must("follow", "cursor", again["cursor"])
	s.Expect(b.event("follow")).To(has("kind", "end"))
	s.Expect(b.do("follow", "cursor", "foreign")).To(failure("invalid"))
}

func cancellation(s *stage) {
	a := s.puppet()
	a.start("run", "neighbour")
	a.start()
	result, effect := a.send("result"), a.send("effect", "key", "email", "perform", "hang")
	a.event("perform")
	s.Expect(a.do("cancel")).To(value("Cancelled"))
	s.Expect(a.reply(effect)).To(failure("cancelled"))
	s.Expect(a.event("left")).To(has("run", "r", "why", "cancelled"))
	s.Expect(a.reply(result)).To(failure("failed"))
	a.must("checkpoint", "run", "neighbour")
}

func threadsAndSlots(s *stage) {
	s.Declare(func(d *run.Declaration) { d.Policy.MaxPerPod = 1 })
	a := s.puppet()
	s.Expect(a.do("slots")).To(value("1"))
	s.Expect(a.start("key", "chat & co")).To(has("key", "chat & co"))
	s.Expect(a.do("previous")).To(value(nil))
	s.Expect(a.do("submit", "run", "next", "key", "chat & co")).To(value("Pending"))
	a.must("return", "data", "hello")
	s.Expect(a.event("run")).To(has("run", "next"))
	s.Expect(a.do("previous", "run", "next")).To(value("hello"))
	slots := a.send("slots")
	a.unanswered(slots)
	a.Drain()
	s.Expect(a.reply(slots)).To(failure("refused"))
}

func shutdownOrder(s *stage) {
	s.Terms.PreStop = time.Hour
	a := s.puppet()
	a.start()
	// Neither an open stream nor a wait for a result may keep the process alive.
	a.send("follow")
	a.send("result")
	a.Get(s.t.Context(), podconfig.PodHookPrefix+a.Config.HookSecret)
	a.event("draining")
	a.terminate()
	a.never("closed")
	a.must("emit", "data", "last words")
	s.Expect(a.do("checkpoint", "data", "1")).To(failure("handed_off"))
	for _, name := range []string{"server", "database", "telemetry"} {
		s.Expect(a.event("closed")).To(has("name", name))
	}
	s.Eventually(a.exited).Should(BeClosed())
	a.never("closed")
	s.Expect(a.AwaitRecord().Tally).To(Equal(run.Tally{Admitted: 1, HandedOff: 1}))
}
