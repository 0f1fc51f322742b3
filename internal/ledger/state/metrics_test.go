package state

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

func TestLevelsFollowTheOldestStepAndTheLongestWait(t *testing.T) {
	f := newFixture(t)
	f.policy(func(p *run.Policy) { p.MaxPerPod = 2 })
	p := f.pod()
	first := f.startWith(p, Request{ID: "first", Key: "thread"})
	f.submit(Request{ID: "behind", Key: "thread"})
	f.pass(time.Second)
	f.start(p, "second")
	f.pass(time.Second)
	f.submit(Request{ID: "waits"})
	f.pass(time.Second)
	f.Expect(f.Levels(f.now)).To(Equal(Levels{
		Runs:    map[run.State]int{run.Pending: 2, run.Running: 2, run.Parked: 0, run.Held: 0, run.Succeeded: 0, run.Failed: 0, run.Cancelled: 0},
		Waiting: 1, LongestWait: time.Second, LongestStep: 3 * time.Second,
	}))
	f.checkpoint(first)
	f.Expect(f.Levels(f.now).LongestStep).To(Equal(2 * time.Second))
}

func TestAHandoffIsMeasuredUntilTheNextClaim(t *testing.T) {
	f := newFixture(t)
	p := f.pod()
	r := f.start(p, "r")
	f.declare(p, run.PodDeclaration{Drain: run.ReasonRollout, NoWait: true})
	f.Expect(f.checkpoint(r)).To(Equal(Stop))
	f.pass(3 * time.Second)

	f.declare(&Pod{UID: "next"}, run.PodDeclaration{Revision: "v1", Settings: f.settings, Ready: true})
	next := f.Pod("next")
	f.Connect(next, f.now)
	f.Report(next, Report{Handlers: []string{"work"}}, f.now)
	f.Expect(f.Flush(f.now).Metrics).To(Equal(Metrics{Handoffs: []time.Duration{3 * time.Second}}))

	f.Report(next, Report{Handlers: []string{"work"}, Losses: []Loss{{r.ID, r.Epoch, Crashed}}}, f.now)
	f.Expect(f.Flush(f.now).Metrics).To(Equal(Metrics{Crashes: 1, Repeated: 1}))
}

func TestOnlyADrainMakesForcedKills(t *testing.T) {
	for name, test := range map[string]struct {
		gauge bool
		stop  run.PodDeclaration
		kills int
	}{
		"forced":           {stop: run.PodDeclaration{Drain: run.ReasonRollout, Force: true}, kills: 1},
		"out of grace":     {stop: run.PodDeclaration{Terminating: true}, kills: 1},
		"a forced gauge":   {gauge: true, stop: run.PodDeclaration{Drain: run.ReasonRollout, Force: true}, kills: 3},
		"a pod that fails": {stop: run.PodDeclaration{Ended: true}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			if test.gauge {
				f.settings.Mode, f.settings.Gauge = run.ModeFinish, true
			}
			p := f.pod()
			if test.gauge {
				f.report(p, Report{Gauge: 3})
			} else {
				f.start(p, "r")
			}
			test.stop.UID = p.UID
			f.Declare(run.Declaration{Policy: f.Policy, Pods: []run.PodDeclaration{test.stop}}, f.now)
			f.Expect(f.Flush(f.now).Metrics).To(Equal(Metrics{ForcedKills: test.kills}))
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
