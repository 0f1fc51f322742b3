package state

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

func TestTheViewThatFindsAPodReadyShowsItsTrials(t *testing.T) {
	f := newFixture(t)
	old := f.pod()
	r := f.start(old, "r")
	f.retarget("v2")
	f.declare(old, run.PodDeclaration{Drain: run.ReasonRollout, NoWait: true})
	f.checkpoint(r)
	next := run.PodDeclaration{UID: "next", Revision: "v2", Settings: f.settings}
	f.declare(&Pod{UID: next.UID}, next)
	f.Connect(f.Pod(next.UID), f.now)
	f.report(f.Pod(next.UID), Report{})
	f.Expect(r.State).To(Equal(run.Pending))

	next.Ready = true
	f.Declare(run.Declaration{Policy: f.Policy, Pods: []run.PodDeclaration{next}}, f.now)
	f.Expect(f.view().OnTrial.Count).To(Equal(1))
}

func TestAWaveGathersPodsOnlyAtItsStart(t *testing.T) {
	f := newFixture(t)
	var runs []*Run
	old := []*Pod{f.pod(), f.pod(), f.pod(), f.pod()}
	for _, p := range old {
		runs = append(runs, f.start(p, p.UID))
	}
	f.retarget("v2")
	f.pod()
	f.Expect(f.view().Gathering).To(BeZero())
	f.drain(old[0])
	f.Expect(f.checkpoint(runs[0])).To(Equal(Stop))
	f.pass(gatherTime / 2)
	f.drain(old[1])
	f.Expect(f.view().Gathering).To(Equal(2), "a run on trial keeps its wave going")
	f.pass(gatherTime / 2)
	f.Expect(f.view().Gathering).To(BeZero())

	f.checkpoint(runs[0])
	f.drain(old[2])
	f.Expect(f.view().Gathering).To(BeZero(), "and so does one that has yet to move")
	for _, r := range slices.Concat(runs[1:3], runs[1:3]) {
		f.checkpoint(r)
	}
	f.drain(old[3])
	f.Expect(f.view().Gathering).To(Equal(1))
}
