package run

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheViewThatFindsAPodReadyShowsItsTrials(t *testing.T) {
	f := newFixture(t)
	old := f.pod()
	r := f.start(old, "r")
	f.retarget("v2")
	f.declare(old, PodDeclaration{Drain: ReasonRollout, NoWait: true})
	f.checkpoint(r)
	next := PodDeclaration{UID: "next", Revision: "v2", Terms: f.terms}
	f.declare(&Pod{UID: next.UID}, next)
	f.Connect(f.Pod(next.UID), f.now)
	f.report(f.Pod(next.UID), Report{})
	f.Expect(r.State).To(Equal(Pending))

	next.Ready = true
	f.Declare(Declaration{Policy: f.Policy, Pods: []PodDeclaration{next}}, f.now)
	f.Expect(f.view().OnTrial.Count).To(Equal(1))
}
