package state

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

func TestAShortGracePeriodGoesToTheStepsInFlight(t *testing.T) {
	f := newFixture(t)
	f.settings.FinishWindow = time.Minute
	p := f.pod()
	r := f.start(p, "young")
	f.declare(p, run.PodDeclaration{Terminating: true, CutoffIn: f.settings.SafePoint})

	_, _, err := f.Start(p, Request{ID: "late", Handler: "work"}, f.now)
	f.Expect(err).To(MatchError(ContainSubstring("draining")), "propagation gives way")
	f.pass(time.Second)
	f.Expect(f.checkpoint(r)).To(Equal(Stop), "and so do the finish window and the wait for a successor")
	f.Expect(p.Phase).To(Equal(run.Closed))
	f.Expect(p.Tally).To(Equal(run.Tally{Admitted: 1, HandedOff: 1, Refused: 1}))
}

func TestAShortenedGracePeriodIsRememberedForWhenTheControllerIsDown(t *testing.T) {
	f := newFixture(t)
	p := f.pod()
	shortened := f.settings
	shortened.PreStop = 9 * time.Second
	f.declare(p, run.PodDeclaration{Settings: shortened, Ready: true})
	f.report(p, Report{Stopping: true})
	f.Expect(p.Cutoff).To(Equal(f.now.Add(9 * time.Second)))
}
