package run

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestWhoStaysInAFinishWindow(t *testing.T) {
	for name, c := range map[string]struct {
		age, expected time.Duration
		want          Verdict
	}{
		"young":                           {age: 5 * time.Second, want: Continue},
		"older than the window":           {age: 30 * time.Second, want: Stop},
		"old, and declared to end inside": {age: time.Minute, expected: 80 * time.Second, want: Continue},
		"young, and declared to end late": {age: time.Second, expected: time.Hour, want: Stop},
		"old, and past its declared end":  {age: time.Minute, expected: 50 * time.Second, want: Stop},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.terms.FinishWindow = 30 * time.Second
			old := f.pod()
			f.pod()
			r := f.startWith(old, Request{ID: "r", Expected: c.expected})
			f.pass(c.age)
			f.drain(old)
			f.Expect(f.podView(old).Moving.Count).To(Equal(map[Verdict]int{Stop: 1}[c.want]))
			f.Expect(f.checkpoint(r)).To(Equal(c.want))
		})
	}
}

func TestTheWaitForASuccessorEndsASafePointBeforeTheCutoff(t *testing.T) {
	f := newFixture(t)
	p := f.pod()
	r := f.start(p, "r")
	f.declare(p, PodDeclaration{Terminating: true, CutoffIn: 20 * time.Second})
	f.pass(12 * time.Second)
	f.Expect(f.checkpoint(r)).To(Equal(Continue))
	f.pass(time.Second)
	f.Expect(f.checkpoint(r)).To(Equal(Stop))
	f.Expect(r.State).To(Equal(Pending))
}

func TestWhenARunStopsWithNoSuccessor(t *testing.T) {
	for name, cause := range map[string]func(*fixture, *Pod){
		"within maxUnavailable": func(f *fixture, p *Pod) { f.declare(p, PodDeclaration{NoWait: true}) },
		"at zero replicas":      func(f *fixture, _ *Pod) { f.policy(func(p *Policy) { p.ScaledToZero = true }) },
		"a deleted workload":    func(f *fixture, _ *Pod) { f.Declare(Declaration{Deleted: true}, f.now) },
		"an unknown deadline":   func(f *fixture, p *Pod) { f.report(p, Report{Stopping: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			p := f.pod()
			r := f.start(p, "r")
			f.drain(p)
			f.Expect(f.checkpoint(r)).To(Equal(Continue))
			cause(f, p)
			f.Expect(f.checkpoint(r)).To(Equal(Stop))
		})
	}
}

func TestAnEmptyPodClosesWhenPropagationEnds(t *testing.T) {
	f := newFixture(t)
	p := f.pod()
	f.drain(p)
	f.pass(4 * time.Second)
	f.Expect(p.Phase).To(Equal(Draining))
	f.pass(time.Second)
	f.Expect(p.Phase).To(Equal(Closed))

	f.declare(&Pod{UID: "never attached"}, PodDeclaration{Terms: f.terms, Drain: ReasonScaleDown})
	f.Expect(f.Pod("never attached").Phase).To(Equal(Closed))
}

func TestTheDrainTimeoutSparesWhatNothingElseCanResume(t *testing.T) {
	f := newFixture(t)
	f.policy(func(p *Policy) { p.DrainTimeout = time.Minute })
	compatible := f.pod()
	f.terms.CheckpointVersion = "0"
	incompatible := f.pod()
	stuck, spared := f.start(compatible, "stuck"), f.start(incompatible, "spared")
	f.drain(compatible)
	f.drain(incompatible)
	f.Expect(f.podView(incompatible).Moving.Count).To(BeZero())
	f.pass(time.Minute)
	f.Expect(stuck.State).To(Equal(Pending))
	f.Expect(f.checkpoint(spared)).To(Equal(Continue))

	f.declare(incompatible, PodDeclaration{Force: true})
	f.Expect(incompatible.Phase).To(Equal(Closed))
	f.Expect(f.view().Stranded.Runs).To(ConsistOf(SampledRun{ID: "spared"}))
}

func TestFinishModeMovesNothing(t *testing.T) {
	f := newFixture(t)
	f.terms.Mode = ModeFinish
	f.policy(func(p *Policy) { p.Resume = "" })
	old := f.pod()
	f.pod()
	r := f.start(old, "r")
	f.drain(old)
	f.pass(24 * time.Hour)
	f.Expect(f.checkpoint(r)).To(Equal(Continue))
	f.report(old, Report{Stopping: true})
	f.pass(f.terms.PreStop)
	f.Expect(r).To(is(Failed, CauseInterrupted))
}

func TestAGaugePodIsNotDrainedWhileUnknown(t *testing.T) {
	f := newFixture(t)
	f.terms.Mode, f.terms.Gauge = ModeFinish, true
	read, dead := f.pod(), f.pod()
	f.drain(read)
	f.drain(dead)
	f.pass(time.Hour)
	f.Expect([]Phase{read.Phase, dead.Phase}).To(HaveEach(Draining))
	f.report(read, Report{GaugeIdle: true})
	f.declare(dead, PodDeclaration{AgentDown: true})
	f.Expect([]Phase{read.Phase, dead.Phase}).To(HaveEach(Closed))
}

func TestPlacementPrefersTheNewestThenTheLeastLoaded(t *testing.T) {
	f := newFixture(t)
	leaving, idleOld := f.pod(), f.pod()
	f.retarget("v2")
	busy, free := f.pod(), f.pod()
	f.start(busy, "load")
	r := f.start(leaving, "r")
	f.drain(leaving)
	f.checkpoint(r)
	f.Expect(r.Owner).To(Equal(free.UID))

	f.policy(func(p *Policy) { p.Stalled = true })
	f.Expect(f.submit(Request{ID: "while stalled"}).Owner).To(Equal(idleOld.UID))
}

func TestHandoffsComeBeforeBacklog(t *testing.T) {
	f := newFixture(t)
	f.policy(func(p *Policy) { p.MaxPerPod = 1 })
	old, other := f.pod(), f.pod()
	moving, blocker := f.start(old, "moving"), f.start(other, "blocker")
	backlog := f.submit(Request{ID: "backlog"})
	f.drain(old)
	f.succeed(blocker)
	f.Expect(backlog.State).To(Equal(Pending))
	f.Expect(f.checkpoint(moving)).To(Equal(Stop))
	f.succeed(moving)
	f.Expect(backlog.Owner).To(Equal(other.UID))
}
