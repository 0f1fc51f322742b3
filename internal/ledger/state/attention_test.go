package state

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

func TestAMistypedHandlerIsNamedAndNeverCallsForMorePods(t *testing.T) {
	f := newFixture(t)
	mistyped, _ := f.Submit(Request{ID: "r", Handler: "worq"}, f.now)
	levels := func() [2]int { return [2]int{f.Levels(f.now).Waiting, f.Levels(f.now).Unhandled} }
	f.Expect(levels()).To(Equal([2]int{1, 0}), "only a pod can say which handlers there are")

	p := f.pod()
	f.Expect(levels()).To(Equal([2]int{0, 1}))
	f.Expect(f.Explain(mistyped.Info())).To(is(run.Pending, run.CauseNoHandler))
	f.Expect(f.view().Unhandled.Runs).To(ConsistOf(run.SampledRun{ID: "r", Handler: "worq"}))

	f.Declare(run.Declaration{Policy: f.Policy, Gone: []string{p.UID}}, f.now)
	wellSpelt := f.submit(Request{ID: "other"})
	f.Expect(levels()).To(Equal([2]int{1, 1}), "at zero replicas")
	f.Expect(f.Explain(wellSpelt.Info())).To(is(run.Pending, ""))

	f.retarget("v2")
	f.Expect(levels()).To(Equal([2]int{2, 0}), "new code may have the handler")
}

func TestAHungStepIsReportedUntilItsNextCheckpoint(t *testing.T) {
	f := newFixture(t)
	p := f.pod()
	hung, slow := f.start(p, "hung"), f.start(p, "slow")
	f.settings.Mode, f.settings.FinishWindow = run.ModeFinish, time.Hour
	f.start(f.pod(), "has no checkpoints")
	f.pass(leastHung - time.Second)
	f.checkpoint(slow)
	f.Expect(f.view().Hung).To(BeZero())

	f.now = f.now.Add(hungCheckEvery)
	f.Heard(p, f.now)
	f.Tick(f.now)
	f.Expect(f.Flush(f.now).News).To(Equal(Routine))
	f.Expect(f.view().Hung).To(Equal(run.Sample{Count: 1, Runs: []run.SampledRun{{ID: "hung", Pod: p.Name}}}))
	f.checkpoint(hung)
	f.Expect(f.Levels(f.now).Hung).To(BeZero())
}
