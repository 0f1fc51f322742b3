package run

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestEachCountOfARunHasALimit(t *testing.T) {
	emit := func(f *fixture, r *Run) error { _, err := f.Emit(f.next(r), 1, [][]byte{{0}}); return err }
	begin := func(f *fixture, r *Run) error {
		_, err := f.BeginEffect(f.next(r), Effect{Key: "k"}, f.now)
		return err
	}
	signal := func(f *fixture, r *Run) error {
		_, err := f.Signal(r, Signal{Name: "n"}, 1, NoneEarlier, f.now)
		return err
	}
	ask := func(f *fixture, r *Run) error { _, err := f.Ask(f.next(r), Asking{Key: "k"}, f.now); return err }
	for name, c := range map[string]struct {
		fill func(*Run)
		try  func(*fixture, *Run) error
	}{
		"events":          {func(r *Run) { r.Stream.Last = MaxEvents }, emit},
		"bytes of events": {func(r *Run) { r.LogBytes = MaxLogBytes }, emit},
		"effects":         {func(r *Run) { r.Effects = MaxEffects }, begin},
		"open effects":    {func(r *Run) { r.Intents = make([]Intent, MaxOpenEffects) }, begin},
		"signals":         {func(r *Run) { r.Signals = MaxSignals }, signal},
		"questions":       {func(r *Run) { r.Questions.Asked = MaxQuestions }, ask},
		"open questions":  {func(r *Run) { r.Questions.Open = make([]Question, MaxOpenQuestions) }, ask},
		"early signals":   {func(r *Run) { r.Mail = make([]Signal, MaxEarlySignals) }, signal},
	} {
		f := newFixture(t)
		r := f.start(f.pod(), "r")
		c.fill(r)
		f.Expect(c.try(f, r)).To(HaveField("Code", CodeTooLarge), name)
		f.Expect(f.checkpoint(r)).To(Equal(Continue), name)
	}
}
