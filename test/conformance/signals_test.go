//go:build conformance

package conformance_test

import (
	. "github.com/onsi/gomega"
)

func signals(s *stage) {
	a := s.puppet()
	a.start()
	park := func(timeout int) {
		s.t.Helper()
		a.leaves("parked", "park", "name", "ok?", "data", "draft", "timeoutMs", timeout)
	}
	s.Expect(a.do("signal", "name", "ok?", "data", "early")).To(duplicate(false))
	s.Expect(a.do("signal", "name", "ok?", "data", "early")).To(duplicate(true))
	s.Expect(a.do("signal", "name", "ok?", "data", "another")).To(failure("conflict"))
	park(0)
	s.Expect(a.event("run")).To(has("state", "draft", "signal", has("name", "ok?", "data", "early", "timedOut", false)))
	park(0)
	s.Expect(a.do("describe")).To(value("Parked"))
	a.must("signal", "name", "ok?", "signalId", "2 of 2", "data", "second")
	s.Expect(a.event("run")).To(has("signal", has("data", "second")))
	park(50)
	s.Expect(a.event("run")).To(has("signal", has("timedOut", true)))
}

func untakenSignals(s *stage) {
	a := s.puppet()
	a.start()
	s.Expect(a.info()).To(has("untakenSignals", BeEmpty()))
	a.must("signal", "name", "message", "signalId", "1", "data", "hello")
	a.must("signal", "name", "note", "data", "nobody waits for this")
	s.Expect(a.info()).To(has("untakenSignals", HaveExactElements(has("name", "message", "id", "1"), has("name", "note", "id", ""))))

	a.leaves("parked", "park", "name", "message")
	s.Expect(a.event("run")).To(has("signal", has("data", "hello")))
	s.Expect(a.do("signal", "name", "message", "signalId", "1", "data", "hello")).To(duplicate(true))
	s.Expect(a.do("signal", "name", "message", "signalId", "1", "data", "one more thing")).To(failure("conflict"))
	a.must("return")
	a.must("result")
	s.Expect(a.info()).To(has("state", "Succeeded", "untakenSignals", HaveExactElements(has("name", "note"))))
}

func zeroTimeout(s *stage) {
	const atOnce = -1
	a := s.puppet()
	a.start()
	a.leaves("parked", "park", "name", "never", "timeoutMs", atOnce)
	s.Expect(a.event("run")).To(has("signal", has("timedOut", true)))
	s.Expect(a.askUntilClosed("key", "refund", "timeoutMs", atOnce)).To(value(nil))
}
