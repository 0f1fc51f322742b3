package upgrade

import (
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega" //nolint:revive,staticcheck // This package is a test's body.
)

// Replace starts a new pod, and drains the old one. It calls draining once the ledger knows of
// the drain, and returns when the old pod is gone.
type Replace func(draining func())

// Populate puts runs in every state. They stay as they are until the next gate opens.
func (s *Scenario) Populate(replace Replace) {
	// These come first, since the emergency stop and the timeout strike every live run.
	s.submit(stopped, http.StatusCreated)
	s.await(stopped, inState("Parked"))
	s.order("stop", url.Values{"all": {""}}, "")
	for resume, r := range map[string]*scripted{"Manual": interrupted, "Automatic": timedOut} {
		s.SetStepTimeout(time.Second, resume)
		s.submit(r, http.StatusCreated)
		s.await(r, inState("Held"))
	}
	s.SetStepTimeout(0, "Automatic")

	for _, r := range handedOff {
		s.submit(r, http.StatusCreated)
	}
	s.HandOff(EarlierRollout, replace)

	for _, r := range others {
		s.submit(r, http.StatusCreated)
		if r.signalled {
			s.signal(r, http.StatusCreated)
		}
	}
	s.await(cancelled, inState("Parked"))
	s.order("cancel", cancelled.query(), "")
	for _, r := range slices.Concat(others, handedOff, []*scripted{stopped, interrupted, timedOut}) {
		s.await(r, inState(r.state))
		if r.cause != "" {
			s.await(r, HaveField("Cause", r.cause))
		}
	}
	s.awaitGates()
}

// awaitGates waits until each run that has a closed gate ahead of it stands at the first of them.
func (s *Scenario) awaitGates() {
	for _, r := range s.expected() {
		if i := slices.IndexFunc(gates, func(gate Gate) bool { return !s.isOpen(gate) && r.stepAt(gate) >= 0 }); i >= 0 {
			s.Eventually(s.calls).Should(HaveKey(call{r.id, r.stepAt(gates[i])}), func() string {
				return fmt.Sprintf("the run %q never came to the gate %q: %+v", r.id, gates[i], s.describe(r))
			})
		}
	}
}

// Pass opens a gate, and waits until its runs stand at their next.
func (s *Scenario) Pass(gate Gate) {
	s.Open(gate)
	s.awaitGates()
}

// StartRestless comes just before the upgrade. It leaves today's ledger a timeout to fire, and a
// checkpoint that was meant for the released one.
func (s *Scenario) StartRestless() {
	for _, r := range restless {
		s.submit(r, http.StatusCreated)
	}
	s.awaitGates()
	s.await(napping, HaveField("Checkpoints", BeNumerically(">=", 2)))
}

// HandOff replaces the pod while runs stand at a gate, and checks that they go on in the new one.
func (s *Scenario) HandOff(gate Gate, replace Replace) {
	s.awaitGates()
	// Only the new pod can take this run. Once it has, it is sure to be there for the others.
	probe := &scripted{id: "probe of " + string(gate), script: "work=" + string(gate)}
	var successor string
	replace(func() {
		s.submit(probe, http.StatusCreated)
		s.await(probe, inState("Running"))
		successor = s.describe(probe).Pod
		s.Pass(gate)
	})
	s.await(probe, inState("Succeeded"))
	for _, r := range s.expected() {
		if r != probe && r.stepAt(gate) >= 0 {
			s.Expect(s.describe(r)).To(And(inState("Running"), HaveField("Pod", successor)), "the run %q", r.id)
		}
	}
}

// ExpectRetriesHarmless sends again each run and signal that was sent before the upgrade.
func (s *Scenario) ExpectRetriesHarmless() {
	for _, r := range s.expected() {
		s.submit(r, http.StatusOK)
		if r.signalled {
			s.signal(r, http.StatusOK)
		}
	}
}

// Finish drives every run to its end, and checks that each did all that its script says, once.
func (s *Scenario) Finish() {
	for _, gate := range gates {
		s.Open(gate)
	}
	for _, r := range s.expected() {
		s.release(r)
	}
	s.submit(lateTurn, http.StatusCreated)

	calls := map[call]int{}
	for _, r := range s.expected() {
		want := r.outcome()
		if r == cancelled || r.unhandled {
			s.await(r, inState("Cancelled"))
		} else {
			s.await(r, inState("Succeeded"))
			result := s.must(http.StatusOK, http.MethodGet, "read", r.query("part", "result"), "")
			s.Expect(digest(result)).To(Equal(digest([]byte(want.result))), "the result of %q", r.id)
		}
		s.Expect(dataOf(s.events(r, math.MaxInt))).To(Equal(want.events), "the stream of %q", r.id)
		for _, c := range want.calls {
			calls[c] = 1
		}
	}
	s.Expect(s.calls()).To(Equal(calls), "the calls to the destination")
}

// release gives a run what it waits for from an operator.
func (s *Scenario) release(r *scripted) {
	switch d := s.describe(r); {
	case r.unhandled:
		s.order("cancel", r.query(), "")
	case d.Cause == "UnknownEffect" && strings.Contains(r.script, "lose"):
		s.order("resolve", r.query("outcome", "done"), r.receipt())
	case d.Cause == "UnknownEffect":
		// This effect was in flight during the backup, and a forked destination has not heard of it.
		s.order("resolve", r.query("outcome", "not-done"), "")
	case d.State == "Held", d.State == "Failed":
		s.order("retry", r.query(), "")
	}
	if strings.Contains(r.script, "park") && !r.signalled && r != cancelled && r != napping {
		s.signal(r, http.StatusCreated)
	}
}
