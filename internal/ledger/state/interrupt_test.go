package state

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

func TestALeaseExpiresOnlyOnSilence(t *testing.T) {
	f := newFixture(t)
	lost, alsoLost, healthy := f.pod(), f.pod(), f.pod()
	r, slow := f.start(lost, "r"), f.start(healthy, "slow")
	f.quiet[lost] = true
	f.pass(time.Second)
	f.quiet[alsoLost] = true
	f.pass(9 * time.Second)
	f.Expect(r.Owner).To(Equal(lost.UID))
	f.pass(time.Millisecond)
	f.Expect(r.Owner).To(Equal(healthy.UID), "the idle pod has gone quiet too")
	f.Expect(r.Crashes).To(BeZero())
	f.pass(time.Hour)
	f.Expect(slow.Epoch).To(BeEquivalentTo(1))
}

func TestAPauseStopsLeasesAndStepTimers(t *testing.T) {
	f := newFixture(t)
	f.policy(func(p *run.Policy) { p.StepTimeout = 5 * time.Second })
	p := f.pod()
	r := f.start(p, "r")
	f.quiet[p] = true
	f.Pause(time.Minute)
	f.pass(time.Minute)
	f.Expect(r).To(And(HaveField("Owner", p.UID), HaveField("Epoch", BeEquivalentTo(1))))
}

func TestAStepThatAlwaysHangsIsResumedAndThenHeld(t *testing.T) {
	f := newFixture(t)
	r := f.start(f.pod(), "r")
	f.policy(func(p *run.Policy) { p.StepTimeout = time.Minute })
	f.pass(59 * time.Second)
	f.checkpoint(r)
	f.pass(59 * time.Second)
	f.Expect(r.Epoch).To(BeEquivalentTo(1))
	f.pass(time.Second)
	f.Expect(r).To(And(is(run.Running, ""), HaveField("Epoch", BeEquivalentTo(2))))
	f.pass(time.Minute)
	f.pass(time.Minute)
	f.Expect(r).To(is(run.Held, run.CauseStepTimeout))
}

func TestPoisonRunsAreHeldAndTheirNeighboursComplete(t *testing.T) {
	for _, maxCrashes := range []int{2, 3, 5} {
		f := newFixture(t)
		f.policy(func(p *run.Policy) { p.MaxCrashes = maxCrashes })
		p := f.pod()
		var poison, innocent []*Run
		for i := range 9 {
			if r := f.start(p, fmt.Sprint(i)); i%3 == 1 {
				poison = append(poison, r)
			} else {
				innocent = append(innocent, r)
			}
		}
		// Poison strikes before any neighbour can checkpoint. Without it, each run takes one step.
		for steps := 0; p.runs.Len() > 0; steps++ {
			running := p.runs.Items()
			if poisoned, _ := ContainElement(BeElementOf(poison)).Match(running); poisoned {
				f.crash(p)
			} else if r := running[steps%len(running)]; r.Checkpoints < 20 {
				f.checkpoint(r)
			} else {
				f.succeed(r)
			}
		}
		f.Expect(poison).To(HaveEach(And(is(run.Held, run.CauseCrashLoop), HaveField("Crashes", BeNumerically("~", maxCrashes+1, 1)))))
		f.Expect(innocent).To(HaveEach(is(run.Succeeded, "")))
	}
}

func TestOnlyChangedStateResetsTheCrashCount(t *testing.T) {
	f := newFixture(t)
	p := f.pod()
	r := f.start(p, "r")
	f.checkpoint(r)
	f.crash(p)
	same := f.next(r)
	same.Body = r.Checkpoint
	f.done(f.Checkpoint(same, SafePoint{}, f.now))
	f.Expect(r.Crashes).To(Equal(1))
	f.checkpoint(r)
	f.Expect(r.Crashes).To(BeZero())
}

func TestResumePoliciesApplyToInterruptionsAndNotToHandoffs(t *testing.T) {
	for resume, want := range map[run.Resume]run.State{run.ResumeAutomatic: run.Running, run.ResumeManual: run.Held, run.ResumeNever: run.Failed} {
		f := newFixture(t)
		f.policy(func(p *run.Policy) { p.Resume = resume })
		r := f.start(f.pod(), "r")
		for range 10 {
			f.pod()
			f.drain(f.Pod(r.Owner))
			f.Expect(f.checkpoint(r)).To(Equal(Stop))
		}
		f.report(f.Pod(r.Owner), Report{Losses: []Loss{{r.ID, r.Epoch, Undelivered}}})
		f.Expect(r).To(And(is(run.Running, ""), HaveField("Crashes", 0), HaveField("Handoffs", 10)))
		f.crash(f.Pod(r.Owner))
		f.Expect(r.State).To(Equal(want))
	}
}

// onTrial is a run that has just moved to a new revision, beside an old pod that still serves.
func onTrial(t *testing.T) (f *fixture, r *Run, old *Pod) {
	f = newFixture(t)
	first, old := f.pod(), f.pod()
	r = f.start(first, "r")
	f.retarget("v2")
	f.pod()
	f.drain(first)
	f.checkpoint(r)
	f.Expect(f.view().OnTrial.Count).To(Equal(1))
	return f, r, old
}

func TestNewCodeAcceptsARunByCheckpointingIt(t *testing.T) {
	f, r, _ := onTrial(t)
	f.checkpoint(r)
	f.Expect(f.view()).To(And(HaveField("OnTrial.Count", 0), HaveField("Gate", run.Gate{Handoffs: 1})))
	f.fail(r)
	f.Expect(r).To(is(run.Failed, run.CauseHandler))
}

func TestARejectedRunGoesBackAndFinishesOnOldCode(t *testing.T) {
	f, r, old := onTrial(t)
	f.crash(f.Pod(r.Owner))
	f.Expect(r.Owner).To(Equal(old.UID))
	f.drain(old)
	f.Expect(f.checkpoint(r)).To(Equal(Continue))
	f.fail(r)
	f.Expect(f.view().Gate).To(Equal(run.Gate{Handoffs: 1, Rejected: 1}))
}

func TestARunThatFailsOnOldCodeTooWasAtFaultItself(t *testing.T) {
	f, r, _ := onTrial(t)
	f.fail(r)
	f.fail(r)
	f.Expect(r).To(is(run.Failed, run.CauseHandler))
	f.Expect(f.view().Gate).To(BeZero())
}

func TestARejectedRunWithNoOldPodWaitsForTheNextRevision(t *testing.T) {
	f, r, old := onTrial(t)
	f.drain(old)
	f.fail(r)
	f.Expect(r).To(is(run.Held, run.CauseRejected))
	f.retarget("v1")
	f.Expect(f.view().Gate).To(BeZero())
	f.Expect(r.State).To(Equal(run.Pending), "the code that rejected it still serves")
	f.Expect(f.pod().UID).To(Equal(r.Owner))
}

func TestObservedTimings(t *testing.T) {
	f := newFixture(t)
	p := f.pod()
	for i := range 100 {
		r := f.start(p, fmt.Sprint(i))
		f.pass(time.Duration(i+1) * time.Second)
		f.succeed(r)
	}
	f.report(p, Report{LongestStep: time.Minute, LongestCheckpoint: time.Second})
	f.Expect(f.view().Observed).To(Equal(run.Observed{
		Runs: 100, RunP50: 50 * time.Second, RunP99: 99 * time.Second, LongestStep: time.Minute, LongestCheckpoint: time.Second,
	}))
	for range 2 {
		f.pass(peakWindow + time.Second)
		f.report(p, Report{LongestStep: time.Second})
	}
	f.Expect(f.view().Observed.LongestStep).To(Equal(time.Second))
}
