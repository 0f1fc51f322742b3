package state

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

func TestEachCountOfARunHasALimit(t *testing.T) {
	emit := func(f *fixture, r *Run) error { _, err := f.Emit(f.next(r), 1, [][]byte{{0}}); return err }
	begin := func(f *fixture, r *Run) error {
		_, err := f.BeginEffect(f.next(r), Effect{Key: "k"}, f.now)
		return err
	}
	signal := func(f *fixture, r *Run) error {
		_, err := f.Signal(r, run.Signal{Name: "n"}, 1, NoneEarlier, f.now)
		return err
	}
	ask := func(f *fixture, r *Run) error { _, err := f.Ask(f.next(r), Asking{Key: "k"}, f.now); return err }
	for name, c := range map[string]struct {
		fill func(*Run)
		try  func(*fixture, *Run) error
	}{
		"events":          {func(r *Run) { r.Stream.Last = run.MaxEvents }, emit},
		"bytes of events": {func(r *Run) { r.LogBytes = run.MaxLogBytes }, emit},
		"effects":         {func(r *Run) { r.Effects = run.MaxEffects }, begin},
		"open effects":    {func(r *Run) { r.Intents = make([]Intent, run.MaxOpenEffects) }, begin},
		"signals":         {func(r *Run) { r.Signals = run.MaxSignals }, signal},
		"questions":       {func(r *Run) { r.Questions.Asked = run.MaxQuestions }, ask},
		"open questions":  {func(r *Run) { r.Questions.Open = make([]run.Question, run.MaxOpenQuestions) }, ask},
		"early signals":   {func(r *Run) { r.Mail = make([]run.Signal, run.MaxEarlySignals) }, signal},
	} {
		f := newFixture(t)
		r := f.start(f.pod(), "r")
		c.fill(r)
		f.Expect(c.try(f, r)).To(HaveField("Code", run.CodeTooLarge), name)
		f.Expect(f.checkpoint(r)).To(Equal(Continue), name)
	}
}
