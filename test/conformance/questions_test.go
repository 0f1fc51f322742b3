//go:build conformance

package conformance_test

import (
	"strings"

	. "github.com/onsi/gomega"
)

// parkFor asks a question that is still open, so the run parks.
func (p *puppet) parkFor(key, question string, fields ...any) {
	p.s.t.Helper()
	p.leaves("parked", "ask", append([]any{"key", key, "data", question}, fields...)...)
}

// askUntilClosed asks a question with a short timeout, which may run out before the run has parked or after.
func (p *puppet) askUntilClosed(fields ...any) line {
	p.s.t.Helper()
	reply := p.do("ask", fields...)
	if reply["error"] != "parked" {
		return reply
	}
	p.event("left")
	p.event("run")
	return p.do("ask", fields...)
}

// asks matches a description whose open questions have these keys, in this order.
func asks(keys ...string) OmegaMatcher {
	questions := []any{}
	for _, key := range keys {
		questions = append(questions, has("key", key))
	}
	return has("questions", HaveExactElements(questions...))
}

func secondAnswer(s *stage) {
	const refund, deletion = "refund $5? é", "delete the account?"
	a := s.puppet()
	a.start()
	s.Expect(a.do("answer", "key", "refund & co", "data", "too early")).To(failure("not_found"))
	a.must("checkpoint", "data", "draft")
	a.must("emit", "data", "please look")
	a.parkFor("refund & co", refund)
	s.Expect(a.info()).To(has("state", "Parked", "questions", HaveExactElements(has("key", "refund & co", "payload", refund, "rejected", ""))))
	a.send("follow")
	s.Expect(a.event("follow")).To(has("kind", "data", "data", "please look"))

	s.Expect(a.do("answer", "key", "refund & co", "data", "yes")).To(duplicate(false))
	s.Expect(a.event("run")).To(has("state", "draft", "signal", nil))
	s.Expect(a.do("ask", "key", "refund & co", "data", refund)).To(value("yes"))
	a.parkFor("deletion", deletion)
	s.Expect(a.do("answer", "key", "refund & co", "data", "yes")).To(And(value("Parked"), duplicate(true)))
	s.Expect(a.do("answer", "key", "refund & co", "data", "yes, says Bob")).To(failure("conflict"))
	a.never("run")
	s.Expect(a.info()).To(asks("deletion"))

	// An empty answer is an answer, and the answers outlive the process.
	a.must("answer", "key", "deletion", "data", "")
	a.event("run")
	a.kill()
	b := s.puppet()
	b.event("run")
	s.Expect(b.do("ask", "key", "refund & co", "data", refund)).To(value("yes"))
	s.Expect(b.do("ask", "key", "deletion", "data", deletion)).To(value(""))
	s.Expect(b.info()).To(asks())
}

func lateAnswer(s *stage) {
	a := s.puppet()
	a.start()
	s.Expect(a.askUntilClosed("key", "refund", "data", "refund $5?", "timeoutMs", 200)).To(value(nil))
	a.parkFor("deletion", "delete the account?", "timeoutMs", 3_600_000)
	s.Expect(a.do("answer", "key", "refund", "data", "yes")).To(failure("conflict"))
	s.Expect(a.do("signal", "name", "resume", "data", "yes")).To(failure("conflict"))
	a.never("run")
	s.Expect(a.info()).To(asks("deletion"))

	a.must("answer", "key", "deletion", "data", "no")
	a.event("run")
	s.Expect(a.do("ask", "key", "refund", "data", "refund $5?", "timeoutMs", 200)).To(value(nil))
	s.Expect(a.do("ask", "key", "deletion", "data", "delete the account?")).To(value("no"))
	a.parkFor("last", "anything else?")
	a.must("cancel")
	s.Expect(a.do("answer", "key", "last", "data", "yes")).To(failure("conflict"))
	s.Expect(a.info()).To(asks())
}

func parallelQuestions(s *stage) {
	a := s.puppet()
	a.start()
	// The effect keeps the run from parking until all three are open, however their workers are scheduled.
	a.beginEffect("search")
	keys := []string{"flight", "hotel", "car"}
	var asked []float64
	for i, key := range keys {
		asked = append(asked, a.send("ask", "key", key, "data", "which "+key+"?", "parallel", true))
		s.Eventually(func() line { return a.info() }).Should(asks(keys[:i+1]...))
	}
	a.must("release", "key", "search")
	for _, id := range asked {
		s.Expect(a.reply(id)).To(failure("parked"))
	}
	s.Expect(a.event("left")).To(has("why", "parked"))
	a.never("left")

	a.must("answer", "key", "car", "data", "a small car")
	a.event("run")
	a.parkFor("flight", "which flight?")
	s.Expect(a.info()).To(And(has("state", "Parked"), asks("flight", "hotel")))
	a.must("answer", "key", "flight", "data", "a small flight")
	a.event("run")
	a.must("answer", "key", "hotel", "data", "a small hotel")
	for _, key := range keys {
		s.Expect(a.do("ask", "key", key, "data", "which "+key+"?")).To(value("a small " + key))
	}
}

func questionBesideAnEffect(s *stage) {
	a := s.puppet()
	a.start()
	email := a.beginEffect("email")
	first := a.send("ask", "key", "first", "parallel", true)
	s.Eventually(func() line { return a.info() }).Should(asks("first"))
	a.unanswered(first)
	s.Expect(a.do("answer", "key", "first", "data", "yes")).To(value("Running"))
	s.Expect(a.reply(first)).To(value("yes"))

	second := a.send("ask", "key", "second", "parallel", true)
	a.unanswered(second)
	a.must("release", "key", "email")
	s.Expect(a.reply(email)).To(value("email done"))
	s.Expect(a.reply(second)).To(failure("parked"))
	a.event("left")
	a.must("answer", "key", "second", "data", "no")
	a.event("run")
	s.Expect(a.do("effect", "key", "email")).To(value("email done"))
	a.never("perform")
}

func reopening(s *stage) {
	a := s.puppet()
	a.start()
	a.parkFor("amount", "how much?")
	a.must("answer", "key", "amount", "data", "lots")
	a.event("run")
	s.Expect(a.do("ask", "key", "amount", "data", "how much?")).To(value("lots"))
	// The limit of 1 KiB falls inside one of these characters.
	reason := "not a number:" + strings.Repeat("é", 1000)
	a.must("reopen", "key", "amount", "data", reason)
	a.parkFor("amount", "how much?")
	s.Expect(a.info()).To(has("questions", HaveExactElements(has("key", "amount", "payload", "how much?", "rejected", reason[:1023]))))

	s.Expect(a.do("answer", "key", "amount", "data", "5")).To(duplicate(false))
	a.event("run")
	s.Expect(a.do("ask", "key", "amount", "data", "how much?")).To(value("5"))
}

func changedQuestion(s *stage) {
	a := s.puppet()
	a.start()
	a.parkFor("refund", "refund $5?")
	a.must("answer", "key", "refund", "data", "yes")
	a.event("run")
	a.leaves("fenced", "ask", "key", "refund", "data", "refund $500?")
	s.Expect(a.info()).To(heldFor("question", "refund"))
}

func resumeAnswersOnlyTheFirstQuestion(s *stage) {
	a := s.puppet()
	a.start()
	a.parkFor("refund", "refund $5?")
	s.Expect(a.do("signal", "name", "resume", "data", "yes")).To(duplicate(false))
	a.event("run")
	s.Expect(a.do("ask", "key", "refund", "data", "refund $5?")).To(value("yes"))

	a.parkFor("deletion", "delete the account?")
	s.Expect(a.do("signal", "name", "resume", "data", "yes")).To(duplicate(true))
	s.Expect(a.do("signal", "name", "resume", "signalId", "from Bob", "data", "yes")).To(failure("conflict"))
	a.never("run")
	s.Expect(a.info()).To(And(asks("deletion"), has("untakenSignals", BeEmpty())))

	a.must("signal", "name", "resume", "signalId", "deletion", "data", "no")
	a.event("run")
	s.Expect(a.do("ask", "key", "deletion", "data", "delete the account?")).To(value("no"))
}

func resumeThatAnswersNothing(s *stage) {
	a := s.puppet()
	a.start("run", "early")
	a.must("signal", "run", "early", "name", "resume", "data", "yes")
	a.parkFor("refund", "refund $5?", "run", "early")
	a.never("run")
	s.Expect(a.info("run", "early")).To(And(asks("refund"), has("untakenSignals", HaveExactElements(has("name", "resume")))))

	// A run that has taken a signal may be getting a second approval of whatever that one was for.
	a.start()
	a.leaves("parked", "park", "name", "resume")
	a.must("signal", "name", "resume", "signalId", "from Alice", "data", "yes")
	a.event("run")
	a.parkFor("deletion", "delete the account?")
	s.Expect(a.do("signal", "name", "resume", "signalId", "from Bob", "data", "yes")).To(failure("conflict"))
	s.Expect(a.info()).To(And(has("state", "Parked"), asks("deletion")))
}
