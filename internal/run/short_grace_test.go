package run

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestAShortGracePeriodGoesToTheStepsInFlight(t *testing.T) {
	f := newFixture(t)
	f.terms.FinishWindow = time.Minute
	p := f.pod()
	r := f.start(p, "young")
	f.declare(p, PodDeclaration{Terminating: true, CutoffIn: f.terms.SafePoint})

	_, _, err := f.Start(p, Request{ID: "late", Handler: "work"}, f.now)
	f.Expect(err).To(MatchError(ContainSubstring("draining")), "propagation gives way")
	f.pass(time.Second)
	f.Expect(f.checkpoint(r)).To(Equal(Stop), "and so do the finish window and the wait for a successor")
	f.Expect(p.Phase).To(Equal(Closed))
	f.Expect(p.Tally).To(Equal(Tally{Admitted: 1, HandedOff: 1, Refused: 1}))
}

func TestAShortenedGracePeriodIsRememberedForWhenTheControllerIsDown(t *testing.T) {
	f := newFixture(t)
	p := f.pod()
	shortened := f.terms
	shortened.PreStop = 9 * time.Second
	f.declare(p, PodDeclaration{Terms: shortened, Ready: true})
	f.report(p, Report{Stopping: true})
	f.Expect(p.Cutoff).To(Equal(f.now.Add(9 * time.Second)))
}
