//go:build conformance

package conformance_test

import (
	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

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

func fingerprints(s *stage) {
	a := s.puppet()
	a.start()
	s.Expect(a.do("effect", "key", "email", "fingerprint", "to Alice", "data", "sent to Alice")).To(value("sent to Alice"))
	a.event("perform")
	s.Expect(a.do("effect", "key", "email", "fingerprint", "to Alice", "data", "sent again")).To(value("sent to Alice"))
	// Code from before the fingerprint was added must still get its receipts.
	s.Expect(a.do("effect", "key", "email", "data", "sent again")).To(value("sent to Alice"))
	s.Expect(a.info()).To(has("mismatch", nil))

	a.leaves("fenced", "effect", "key", "email", "fingerprint", "to Bob", "data", "sent to Bob")
	a.never("perform")
	s.Expect(a.info()).To(heldFor("effect", "email"))
}

func fingerprintsAndAKill(s *stage) {
	a := s.puppet()
	for _, id := range []string{"same", "other"} {
		a.start("run", id)
		a.must("effect", "run", id, "key", "email", "fingerprint", "to Alice", "data", "sent to Alice")
		a.event("perform")
	}
	a.start("run", "cut off")
	a.send("effect", "run", "cut off", "key", "email", "fingerprint", "to Alice", "recovery", "idempotent", "perform", "hang")
	a.event("perform")
	a.kill()

	b := s.puppet()
	s.Expect([]any{b.event("run")["run"], b.event("run")["run"], b.event("run")["run"]}).To(ConsistOf("same", "other", "cut off"))
	s.Expect(b.do("effect", "run", "same", "key", "email", "fingerprint", "to Alice")).To(value("sent to Alice"))
	// A destination that saw the idempotency key with Alice's mail would drop Bob's.
	for _, id := range []string{"other", "cut off"} {
		b.leaves("fenced", "effect", "run", id, "key", "email", "fingerprint", "to Bob", "recovery", "idempotent")
		s.Expect(b.info("run", id)).To(heldFor("effect", "email"))
	}
	b.never("perform")
}

func reconcileFindsNothing(s *stage) {
	a := s.puppet()
	a.start()
	s.Expect(a.do("effect", "key", "email", "recovery", "reconcile", "perform", "error")).To(failure("other"))
	a.event("perform")
	reply := a.do("effect", "key", "email", "recovery", "reconcile", "findsNothing", true, "data", "sent")
	a.event("reconcile")
	if s.sdk == "go" {
		// In Go, (nil, nil) could mean "done, with no result", so the outcome stays unknown.
		s.Expect(reply).To(failure("other"))
		a.never("perform")
		s.Expect(s.show()).To(ContainSubstring(`"unknownEffects":["email"]`))
		reply = a.do("effect", "key", "email", "recovery", "reconcile", "data", "sent")
	}
	s.Expect(reply).To(value("sent"))
	a.event("perform")
}

// Each worker begins its next effect before the others have ended theirs, so there is never a gap.
func overlappingEffects(s *stage) {
	old, successor := s.puppet(), s.puppet()
	old.start()
	first, second := old.beginEffect("first"), old.beginEffect("second")
	old.Declare(func(d *run.PodDeclaration) { d.Drain, d.NoWait = run.ReasonRollout, true })
	old.event("draining")
	checkpoint := old.send("checkpoint", "data", "1", "parallel", true)
	s.Eventually(s.show).Should(ContainSubstring(`"checkpoints":1`))
	third := old.send("effect", "key", "third", "perform", "held", "parallel", true)

	old.must("release", "key", "first")
	s.Expect(old.reply(first)).To(value("first done"))
	old.unanswered(checkpoint)
	old.must("release", "key", "second")
	s.Expect(old.reply(second)).To(value("second done"))
	s.Expect(old.reply(checkpoint)).To(failure("handed_off"))
	s.Expect(old.reply(third)).To(failure("handed_off"))
	s.Expect(old.event("left")).To(has("why", "handed_off"))
	old.never("perform")
	s.Expect(old.AwaitRecord().Tally).To(Equal(run.Tally{Admitted: 1, HandedOff: 1}))

	s.Expect(successor.event("run")).To(has("state", "1", "epoch", 2.0))
	s.Expect(successor.do("effect", "key", "first")).To(value("first done"))
	s.Expect(successor.do("effect", "key", "second")).To(value("second done"))
	s.Expect(successor.do("effect", "key", "third", "data", "third done")).To(value("third done"))
	successor.event("perform")
	successor.never("perform")
	s.Expect(s.show()).NotTo(ContainSubstring("unknownEffects"))
}

// beginEffect returns once an effect is in flight, beside the handler. A release of its key ends it.
func (p *puppet) beginEffect(key string) float64 {
	p.s.t.Helper()
	id := p.send("effect", "key", key, "data", key+" done", "perform", "held", "parallel", true)
	p.event("perform")
	return id
}

func heldFor(kind, key string) OmegaMatcher {
	return has("state", "Held", "cause", "Mismatch", "mismatch", has("kind", kind, "key", key))
}
