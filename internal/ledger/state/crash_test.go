package state

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/agentdrain/agentdrain/internal/run"
)

func (f *fixture) startMany(p *Pod, count int) (runs []*Run) {
	for i := range count {
		runs = append(runs, f.start(p, fmt.Sprint(i)))
	}
	return runs
}

func TestTwoDeathsSlowNoRunDownAndAThirdHoldsNone(t *testing.T) {
	f := newFixture(t)
	p := f.pod()
	runs := f.startMany(p, 50)
	f.crash(p)
	f.crash(p)
	f.Expect(runs).To(HaveEach(is(run.Running, "")))
	f.crash(p)
	f.Expect(f.view().Runs).To(And(HaveKeyWithValue(run.Running, 7), HaveKeyWithValue(run.Pending, 43)))
	f.checkpoint(runs[0])
	f.Expect(p.runs.Len()).To(Equal(8), "a run that has made progress is no suspect")
}

func TestARunThatDiesAloneIsHeldAfterExactlyMaxCrashes(t *testing.T) {
	f := newFixture(t)
	p := f.pod()
	poison, neighbour := f.start(p, "poison"), f.start(p, "neighbour")
	for range testPolicy.MaxCrashes {
		f.Expect(poison.State).To(Equal(run.Running))
		f.checkpoint(neighbour)
		f.crash(p)
	}
	f.Expect([]*Run{poison, neighbour}).To(HaveExactElements(is(run.Held, run.CauseCrashLoop), is(run.Running, "")))
}

func TestEveryPoisonRunAndNoOtherIsHeldWithinAFewMoreDeaths(t *testing.T) {
	rapid.Check(t, func(choices *rapid.T) {
		f := newFixture(t)
		p := f.pod()
		runs := f.startMany(p, rapid.IntRange(1, 70).Draw(choices, "runs"))
		poison := rapid.SliceOfN(rapid.IntRange(0, len(runs)-1), 1, 3).Draw(choices, "poison")
		isPoison := func(r *Run) bool { return slices.Contains(poison, slices.Index(runs, r)) }
		for p.runs.Len() > 0 {
			if running := p.runs.Items(); slices.ContainsFunc(running, isPoison) {
				f.crash(p)
			} else {
				f.succeed(running[0])
			}
		}
		for _, r := range runs {
			// Groups of 70 shrink to 9, 2 and 1.
			if want := map[bool]run.State{true: run.Held, false: run.Succeeded}[isPoison(r)]; r.State != want || r.Crashes > testPolicy.MaxCrashes+3 {
				choices.Fatalf("run %s is %s after %d crashes, and should be %s", r.ID, r.State, r.Crashes, want)
			}
		}
	})
}

func TestARetriedRunThatFailsAgainAfterADeployIsNotBlamedOnTheRelease(t *testing.T) {
	for _, stable := range []string{"v1", "v2"} {
		f := newFixture(t)
		old := f.pod()
		r := f.start(old, "r")
		f.fail(r)
		f.policy(func(p *run.Policy) { p.Target, p.Stable = "v2", stable })
		f.pod()
		f.drain(old)
		f.Expect(f.retry(r, Retrying{})).To(Succeed())
		f.fail(r)
		f.Expect(r).To(is(run.Failed, run.CauseHandler))
		f.Expect(f.view().Gate).To(BeZero())
	}
}
