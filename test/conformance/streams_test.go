//go:build conformance

package conformance_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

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
