package state

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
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
			f.settings.FinishWindow = 30 * time.Second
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
	f.declare(p, run.PodDeclaration{Terminating: true, CutoffIn: 20 * time.Second})
	f.pass(12 * time.Second)
	f.Expect(f.checkpoint(r)).To(Equal(Continue))
	f.pass(time.Second)
	f.Expect(f.checkpoint(r)).To(Equal(Stop))
	f.Expect(r.State).To(Equal(run.Pending))
}

func TestWhenARunStopsWithNoSuccessor(t *testing.T) {
	for name, cause := range map[string]func(*fixture, *Pod){
		"within maxUnavailable": func(f *fixture, p *Pod) { f.declare(p, run.PodDeclaration{NoWait: true}) },
		"at zero replicas":      func(f *fixture, _ *Pod) { f.policy(func(p *run.Policy) { p.ScaledToZero = true }) },
		"a deleted workload":    func(f *fixture, _ *Pod) { f.Declare(run.Declaration{Deleted: true}, f.now) },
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
	f.Expect(p.Phase).To(Equal(run.Draining))
	f.pass(time.Second)
	f.Expect(p.Phase).To(Equal(run.Closed))

	f.declare(&Pod{UID: "never attached"}, run.PodDeclaration{Settings: f.settings, Drain: run.ReasonScaleDown})
	f.Expect(f.Pod("never attached").Phase).To(Equal(run.Closed))
}

func TestTheDrainTimeoutSparesWhatNothingElseCanResume(t *testing.T) {
	f := newFixture(t)
	f.policy(func(p *run.Policy) { p.DrainTimeout = time.Minute })
	compatible := f.pod()
	f.settings.CheckpointVersion = "0"
	incompatible := f.pod()
	stuck, finishesInPlace := f.start(compatible, "stuck"), f.start(incompatible, "spared")
	f.drain(compatible)
	f.drain(incompatible)
	f.Expect(f.podView(incompatible).Moving.Count).To(BeZero())
	f.pass(time.Minute)
	f.Expect(stuck.State).To(Equal(run.Pending))
	f.Expect(f.checkpoint(finishesInPlace)).To(Equal(Continue))

	f.declare(incompatible, run.PodDeclaration{Force: true})
	f.Expect(incompatible.Phase).To(Equal(run.Closed))
	f.Expect(f.view().Stranded.Runs).To(ConsistOf(run.SampledRun{ID: "spared"}))
}

func TestFinishModeMovesNothing(t *testing.T) {
	f := newFixture(t)
	f.settings.Mode = run.ModeFinish
	f.policy(func(p *run.Policy) { p.Resume = "" })
	old := f.pod()
	f.pod()
	r := f.start(old, "r")
	f.drain(old)
	f.pass(24 * time.Hour)
	f.Expect(f.checkpoint(r)).To(Equal(Continue))
	f.report(old, Report{Stopping: true})
	f.pass(f.settings.PreStop)
	f.Expect(r).To(is(run.Failed, run.CauseInterrupted))
}

func TestAGaugePodIsNotDrainedWhileUnknown(t *testing.T) {
	f := newFixture(t)
	f.settings.Mode, f.settings.Gauge = run.ModeFinish, true
	read, dead := f.pod(), f.pod()
	f.drain(read)
	f.drain(dead)
	f.pass(time.Hour)
	f.Expect([]run.Phase{read.Phase, dead.Phase}).To(HaveEach(run.Draining))
	f.report(read, Report{GaugeIdle: true})
	f.declare(dead, run.PodDeclaration{AgentDown: true})
	f.Expect([]run.Phase{read.Phase, dead.Phase}).To(HaveEach(run.Closed))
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

	f.policy(func(p *run.Policy) { p.Stalled = true })
	f.Expect(f.submit(Request{ID: "while stalled"}).Owner).To(Equal(idleOld.UID))
}

func TestHandoffsComeBeforeBacklog(t *testing.T) {
	f := newFixture(t)
	f.policy(func(p *run.Policy) { p.MaxPerPod = 1 })
	old, other := f.pod(), f.pod()
	moving, blocker := f.start(old, "moving"), f.start(other, "blocker")
	backlog := f.submit(Request{ID: "backlog"})
	f.drain(old)
	f.succeed(blocker)
	f.Expect(backlog.State).To(Equal(run.Pending))
	f.Expect(f.checkpoint(moving)).To(Equal(Stop))
	f.succeed(moving)
	f.Expect(backlog.Owner).To(Equal(other.UID))
}
