//go:build conformance

package conformance_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
)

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

func shutdownOrder(s *stage) {
	s.Settings.PreStop = time.Hour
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

// The stand-in attaches as the first release's sidecar does, which ignores fingerprints.
func oldSidecar(s *stage) {
	sidecar := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if !strings.HasSuffix(r.URL.Path, "/attach") {
			_, _ = io.WriteString(w, `{"cleanupMillis": 4000}`)
			return
		}
		_, _ = io.WriteString(w, `{"type": "attached"}`+"\n"+`{"type": "run", "run": "r", "epoch": 1, "handler": "work"}`+"\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	s.t.Cleanup(sidecar.Close)
	a := s.launch(sidecar.Listener.Addr().String())
	s.Eventually(a.exited).Should(BeClosed())
	s.Expect(a.logged()).To(And(MatchRegexp(`(?i)upgrade the operator`), ContainSubstring("agentdrain-local")))
	s.Expect(a.lines()).NotTo(ContainElement(has("event", BeElementOf("attached", "run"))))
}
