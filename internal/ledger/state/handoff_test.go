package state

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

func (f *fixture) intend(r *Run, key string) Verdict {
	return f.done(f.BeginEffect(f.next(r), Effect{Key: key}, f.now))
}

func (f *fixture) conclude(r *Run, key string) { f.done(f.EndEffect(f.next(r), key, run.Done, f.now)) }

func (f *fixture) checkpointAt(r *Run, at SafePoint) Verdict {
	return f.done(f.Checkpoint(f.next(r), at, f.now))
}

func (f *fixture) yield(r *Run) Verdict { return f.done(f.Yield(f.next(r), false, f.now)) }

// busyRun has two effects in flight on a draining pod, beside a pod that has room.
func busyRun(t *testing.T) (f *fixture, r *Run, successor *Pod) {
	f = newFixture(t)
	old, successor := f.pod(), f.pod()
	r = f.start(old, "r")
	f.intend(r, "a")
	f.intend(r, "b")
	f.drain(old)
	return f, r, successor
}

func TestOverlappingEffectsPauseUntilTheRunHasMoved(t *testing.T) {
	f, r, successor := busyRun(t)
	f.Expect(f.intend(r, "c")).To(Equal(Perform), "no checkpoint has been kept from moving the run yet")
	f.conclude(r, "a")
	f.Expect(f.checkpoint(r)).To(Equal(Continue), "an owner that did not ask for it never hears Wait")
	for _, key := range []string{"b", "c"} {
		f.Expect(f.intend(r, "d")).To(Equal(Wait))
		f.conclude(r, key)
	}
	f.Expect(f.intend(r, "d")).To(Equal(Wait))
	f.Expect(f.checkpoint(r)).To(Equal(Stop))
	f.Expect(r).To(And(HaveField("Owner", successor.UID), HaveField("Repeated", 0), HaveField("Intents", BeEmpty())))
	f.Expect(f.intend(r, "d")).To(Equal(Perform))
}

func TestAWorkerThatWaitsMovesTheRunIfNoOtherCheckpoints(t *testing.T) {
	f, r, successor := busyRun(t)
	f.Expect(f.checkpointAt(r, SafePoint{MayWait: true})).To(Equal(Wait))
	f.conclude(r, "a")
	f.Expect(f.yield(r)).To(Equal(Wait))
	f.conclude(r, "b")
	f.Expect(f.yield(r)).To(Equal(Wait), "the last effect's worker may be about to checkpoint")
	f.pass(settleTime)
	f.Expect(f.yield(r)).To(Equal(Stop))
	f.Expect(r).To(And(HaveField("Owner", successor.UID), HaveField("Handoffs", 1), HaveField("Checkpoints", BeEquivalentTo(1))))
}

func TestAnEffectThatWaitsForAnotherIsNotPausedForEver(t *testing.T) {
	f, r, _ := busyRun(t)
	f.Expect(f.checkpointAt(r, SafePoint{MayWait: true})).To(Equal(Wait))
	f.pass(testSettings.SafePoint)
	f.Expect(f.yield(r)).To(Equal(Continue))
	f.Expect(f.checkpointAt(r, SafePoint{MayWait: true})).To(Equal(Continue))
	f.Expect(f.intend(r, "inside a")).To(Equal(Perform))

	f.conclude(r, "a")
	f.conclude(r, "b")
	f.Expect(f.checkpointAt(r, SafePoint{MayWait: true})).To(Equal(Wait), "the effects that outlasted the pause are over")
}

func TestNothingWaitsForAMoveThatCannotHappen(t *testing.T) {
	f, r, successor := busyRun(t)
	f.drain(successor)
	f.Expect(f.checkpointAt(r, SafePoint{MayWait: true})).To(Equal(Continue))
	f.Expect(f.checkpointAt(r, SafePoint{Busy: true})).To(Equal(Continue))
	f.Expect(f.intend(r, "c")).To(Equal(Perform))
}

func TestABusyCheckpointIsStoredAndLetsTheOtherStepsFinish(t *testing.T) {
	f, r, _ := busyRun(t)
	f.Expect(f.checkpointAt(r, SafePoint{Busy: true})).To(Equal(Wait))
	f.Expect(r.Checkpoints).To(BeEquivalentTo(1))
	f.Expect(f.intend(r, "c")).To(Equal(Perform))
}

func TestAStepThatFailsWhileItsPodIsEndingGetsOneMoreTry(t *testing.T) {
	f := newFixture(t)
	first, second := f.pod(), f.pod()
	r := f.start(first, "r")
	evicted := run.PodDeclaration{Terminating: true, CutoffIn: time.Minute}
	f.declare(first, evicted)
	f.fail(r)
	f.Expect(r).To(And(is(run.Running, ""), HaveField("Owner", second.UID)))
	f.declare(second, evicted)
	f.fail(r)
	f.Expect(r).To(is(run.Failed, run.CauseHandler))
	f.Expect([]run.Tally{first.Tally, second.Tally}).To(Equal([]run.Tally{{Admitted: 1, Orphaned: 1}, {Admitted: 1, Failed: 1}}))
}

func TestARunThatMayNotBeResumedKeepsItsOwnFailure(t *testing.T) {
	f := newFixture(t)
	f.policy(func(p *run.Policy) { p.Resume = run.ResumeNever })
	p := f.pod()
	r := f.start(p, "r")
	f.declare(p, run.PodDeclaration{Terminating: true, CutoffIn: time.Minute})
	f.fail(r)
	f.Expect(r).To(is(run.Failed, run.CauseHandler))
}

func TestAnUnreadyPodIsGivenNoRuns(t *testing.T) {
	f := newFixture(t)
	sick, well := f.pod(), f.pod()
	f.start(well, "load")
	f.declare(sick, run.PodDeclaration{Ready: false})
	f.Expect(f.submit(Request{ID: "first"}).Owner).To(Equal(well.UID))
	f.declare(well, run.PodDeclaration{Ready: false})
	waiting := f.submit(Request{ID: "second"})
	f.Expect(waiting.State).To(Equal(run.Pending))
	f.declare(sick, run.PodDeclaration{Ready: true})
	f.Expect(waiting.Owner).To(Equal(sick.UID))
}

func TestARunMovesFromInsideALargerStepOnlyWhenTimeIsShort(t *testing.T) {
	const timeout = 10 * time.Minute
	for name, c := range map[string]struct {
		stop     func(*fixture, *Pod)
		leave    bool
		patience time.Duration
	}{
		"a rollout": {stop: (*fixture).drain, patience: timeout - testSettings.SafePoint},
		"an eviction": {
			stop:     func(f *fixture, p *Pod) { f.declare(p, run.PodDeclaration{Terminating: true, CutoffIn: time.Minute}) },
			patience: time.Minute - testSettings.SafePoint,
		},
		"a stop with no known deadline": {stop: func(f *fixture, p *Pod) { f.report(p, Report{Stopping: true}) }, patience: testSettings.SafePoint / 3},
		"a process that leaves":         {stop: func(*fixture, *Pod) {}, leave: true, patience: testSettings.SafePoint / 3},
	} {
		f := newFixture(t)
		f.policy(func(p *run.Policy) { p.DrainTimeout = timeout })
		p := f.pod()
		f.pod()
		r, nested := f.start(p, "r"), SafePoint{Nested: true, Leave: c.leave}
		c.stop(f, p)
		f.Expect(f.checkpointAt(r, nested)).To(Equal(Continue), name)
		f.pass(c.patience - time.Millisecond)
		f.Expect(f.checkpointAt(r, nested)).To(Equal(Continue), name)
		f.pass(time.Millisecond)
		f.Expect(f.checkpointAt(r, nested)).To(Equal(Stop), name)
	}
}
