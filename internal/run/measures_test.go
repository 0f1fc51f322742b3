package run

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestLevelsFollowTheOldestStepAndTheLongestWait(t *testing.T) {
	f := newFixture(t)
	f.policy(func(p *Policy) { p.MaxPerPod = 2 })
	p := f.pod()
	first := f.startWith(p, Request{ID: "first", Key: "thread"})
	f.submit(Request{ID: "behind", Key: "thread"})
	f.pass(time.Second)
	f.start(p, "second")
	f.pass(time.Second)
	f.submit(Request{ID: "waits"})
	f.pass(time.Second)
	f.Expect(f.Levels(f.now)).To(Equal(Levels{
		Runs:    map[State]int{Pending: 2, Running: 2, Parked: 0, Held: 0, Succeeded: 0, Failed: 0, Cancelled: 0},
		Waiting: 1, LongestWait: time.Second, LongestStep: 3 * time.Second,
	}))
	f.checkpoint(first)
	f.Expect(f.Levels(f.now).LongestStep).To(Equal(2 * time.Second))
}

func TestAHandoffIsMeasuredUntilTheNextClaim(t *testing.T) {
	f := newFixture(t)
	p := f.pod()
	r := f.start(p, "r")
	f.declare(p, PodDeclaration{Drain: ReasonRollout, NoWait: true})
	f.Expect(f.checkpoint(r)).To(Equal(Stop))
	f.pass(3 * time.Second)

	f.declare(&Pod{UID: "next"}, PodDeclaration{Revision: "v1", Terms: f.terms, Ready: true})
	next := f.Pod("next")
	f.Connect(next, f.now)
	f.Report(next, Report{Handlers: []string{"work"}}, f.now)
	f.Expect(f.Flush(f.now).Measures).To(Equal(Measures{Handoffs: []time.Duration{3 * time.Second}}))

	f.Report(next, Report{Handlers: []string{"work"}, Losses: []Loss{{r.ID, r.Epoch, Crashed}}}, f.now)
	f.Expect(f.Flush(f.now).Measures).To(Equal(Measures{Crashes: 1, Repeated: 1}))
}

func TestOnlyADrainMakesForcedKills(t *testing.T) {
	for name, test := range map[string]struct {
		gauge bool
		stop  PodDeclaration
		kills int
	}{
		"forced":           {stop: PodDeclaration{Drain: ReasonRollout, Force: true}, kills: 1},
		"out of grace":     {stop: PodDeclaration{Terminating: true}, kills: 1},
		"a forced gauge":   {gauge: true, stop: PodDeclaration{Drain: ReasonRollout, Force: true}, kills: 3},
		"a pod that fails": {stop: PodDeclaration{Ended: true}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			if test.gauge {
				f.terms.Mode, f.terms.Gauge = ModeFinish, true
			}
			p := f.pod()
			if test.gauge {
				f.report(p, Report{Gauge: 3})
			} else {
				f.start(p, "r")
			}
			test.stop.UID = p.UID
			f.Declare(Declaration{Policy: f.Policy, Pods: []PodDeclaration{test.stop}}, f.now)
			f.Expect(f.Flush(f.now).Measures).To(Equal(Measures{ForcedKills: test.kills}))
		})
	}
}

// BenchmarkLevels is the commit loop's part of a scrape.
func BenchmarkLevels(b *testing.B) {
	w := Restore(Image{Meta: Meta{Policy: testPolicy}}, testStart)
	for i := range 100_000 {
		w.Submit(Request{ID: fmt.Sprint(i)}, testStart)
	}
	for b.Loop() {
		w.Levels(testStart)
	}
}
