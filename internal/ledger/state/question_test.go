package state

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

func (f *fixture) ask(r *Run, asking Asking) Verdict { return f.done(f.Ask(f.next(r), asking, f.now)) }

func (f *fixture) awaitAnswer(r *Run) Verdict { return f.done(f.AwaitAnswer(f.next(r), f.now)) }

func (f *fixture) answer(r *Run, key string) error {
	defer f.Flush(f.now)
	_, err := f.Answer(r, Answer{Key: key, WasAsked: true}, f.now)
	return err
}

func TestAnAnswerThatComesJustBeforeTheParkIsNotSleptThrough(t *testing.T) {
	f := newFixture(t)
	r := f.start(f.pod(), "r")
	f.ask(r, Asking{Key: "a"})
	f.ask(r, Asking{Key: "b"})
	f.Expect(f.answer(r, "b")).To(Succeed())
	f.Expect(f.awaitAnswer(r)).To(Equal(Stop))
	f.Expect(r).To(And(is(run.Running, ""), HaveField("Epoch", BeEquivalentTo(2)), HaveField("Repeated", 0)))

	f.Expect(f.ask(r, Asking{Key: "b", Earlier: SameAsEarlier, HasAnswer: true})).To(Equal(Answered))
	f.Expect(f.awaitAnswer(r)).To(Equal(Stop))
	f.Expect(r).To(is(run.Parked, ""))
}

func TestAQuestionTimesOutInEveryLiveState(t *testing.T) {
	for state, reach := range map[run.State]func(*fixture, *Run){
		run.Running: func(*fixture, *Run) {},
		run.Parked:  func(f *fixture, r *Run) { f.awaitAnswer(r) },
		run.Held: func(f *fixture, r *Run) {
			f.awaitAnswer(r)
			f.Expect(f.Halt("", f.now)).To(Equal(1))
		},
	} {
		f := newFixture(t)
		r := f.start(f.pod(), "r")
		f.ask(r, Asking{Key: "k", Timeout: time.Second})
		reach(f, r)
		f.Expect(r.State).To(Equal(state))

		f.now = f.now.Add(time.Second)
		f.Expect(f.answer(r, "k")).To(MatchError(ContainSubstring("timed out")), "between two ticks")
		f.pass(0)
		f.RetryHeld("", f.now)
		f.Flush(f.now)
		f.Expect(f.ask(r, Asking{Key: "k", Earlier: SameAsEarlier})).To(Equal(TimedOut), string(state))
	}
}

func TestAnAnswerDoesNotSetAHeldRunGoing(t *testing.T) {
	f := newFixture(t)
	r := f.start(f.pod(), "r")
	f.ask(r, Asking{Key: "k"})
	f.awaitAnswer(r)
	f.Expect(f.Halt("", f.now)).To(Equal(1))
	f.Expect(f.RetryHeld("", f.now)).To(Equal(1))
	f.Expect(r).To(is(run.Parked, ""))

	f.Expect(f.Halt("", f.now)).To(Equal(1))
	f.Expect(f.answer(r, "k")).To(Succeed())
	f.Expect(r).To(is(run.Held, run.CauseStopped))
	f.Expect(f.RetryHeld("", f.now)).To(Equal(1))
	f.Expect(r).To(is(run.Pending, ""))
}

func TestParkingForAnAnswerVoidsOnlyTheEventsThatWillBeEmittedAgain(t *testing.T) {
	for covered, resets := range map[bool]int{false: 1, true: 0} {
		f := newFixture(t)
		r := f.start(f.pod(), "r")
		f.Expect(f.Emit(f.next(r), 1, [][]byte{{0}})).To(HaveLen(1))
		if covered {
			f.checkpoint(r)
		}
		f.ask(r, Asking{Key: "k"})
		f.awaitAnswer(r)
		f.Expect(f.Answer(r, Answer{Key: "k", WasAsked: true}, f.now)).To(BeTrue())
		f.Expect(f.Flush(f.now).Resets).To(HaveLen(resets))
	}
}

func TestARunWaitsForItsEffectsBeforeItParksForAnAnswer(t *testing.T) {
	f := newFixture(t)
	r := f.start(f.pod(), "r")
	f.intend(r, "first")
	f.ask(r, Asking{Key: "k"})
	f.Expect(f.awaitAnswer(r)).To(Equal(Wait))
	f.Expect(f.intend(r, "second")).To(Equal(Wait))
	f.conclude(r, "first")
	f.pass(settleTime)
	f.Expect(f.awaitAnswer(r)).To(Equal(Stop))
	f.Expect(r).To(And(is(run.Parked, ""), HaveField("Intents", BeEmpty())))
}
