//go:build conformance

package conformance_test

import (
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

func resultsAndErrors(s *stage) {
	a := s.puppet()
	for _, id := range []string{"a/../b c?%2F+#", "日本語🙂", "..."} {
		s.Expect(a.start("run", id, "data", id)).To(has("run", id, "input", id, "state", nil, "signal", nil, "epoch", 1.0))
		a.must("emit", "run", id, "data", id)
		a.must("return", "run", id, "data", id)
		s.Expect(a.do("result", "run", id)).To(value(id))
		s.Expect(a.do("start", "run", id, "data", id)).To(value("Succeeded"))
		s.Expect(a.do("start", "run", id)).To(failure("conflict"))
	}
	for _, id := range []string{"", "..", "/", "a\nb"} {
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

func reusedID(s *stage) {
	a := s.puppet()
	s.Expect(a.do("start", "data", "from Alice", "key", "chat")).To(duplicate(false))
	a.event("run")
	s.Expect(a.do("submit", "run", "other", "key", "chat")).To(duplicate(false))
	a.must("cancel", "run", "other")
	expectOnlyARetryPasses := func(state string) {
		s.t.Helper()
		for _, op := range []string{"start", "submit"} {
			s.Expect(a.do(op, "data", "from Alice", "key", "chat")).To(And(value(state), duplicate(true)), op)
			s.Expect(a.do(op, "data", "from Carol", "key", "chat")).To(failure("conflict"), op)
			s.Expect(a.do(op, "data", "from Alice", "key", "another chat")).To(failure("conflict"), op)
			s.Expect(a.do(op, "data", "from Alice")).To(failure("conflict"), op)
		}
	}
	expectOnlyARetryPasses("Running")
	a.must("return", "data", "for Alice")
	s.Expect(a.do("result")).To(value("for Alice"))
	expectOnlyARetryPasses("Succeeded")
	a.never("run")
}

func failureIsLogged(s *stage) {
	a := s.puppet()
	a.start("run", "the parked run")
	a.leaves("parked", "park", "run", "the parked run", "name", "later")
	a.start("run", "the failed run")
	a.must("throw", "run", "the failed run", "data", "no tokens left")
	s.Eventually(a.logged).Should(And(MatchRegexp(`["']the failed run["']`), ContainSubstring("no tokens left")))
	s.Expect(a.logged()).NotTo(ContainSubstring("the parked run"))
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

func expiredPrevious(s *stage) {
	a := s.puppet()
	a.start("run", "first", "key", "chat")
	a.must("return", "run", "first", "data", "hello")
	a.must("result", "run", "first")
	s.Declare(func(d *run.Declaration) { d.Policy.Retention = time.Millisecond })
	s.Eventually(func() line { return a.do("describe", "run", "first") }, "40s", "100ms").Should(failure("not_found"))

	a.start("key", "chat")
	s.Expect(a.do("previous")).To(failure("expired"))
	a.start("run", "stranger", "key", "a new chat")
	s.Expect(a.do("previous", "run", "stranger")).To(value(nil))
}
