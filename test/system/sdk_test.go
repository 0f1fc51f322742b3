package system_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

// This file tests what only the Go SDK has. test/conformance has what every SDK must do.

func TestOneGoroutineOpensSeveralQuestionsBeforeItParks(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	turn := a.start("r")
	w.Expect(turn.OpenQuestion(w.ctx, "flight", []byte("which flight?"), 0)).To(Succeed())
	w.Expect(turn.OpenQuestion(w.ctx, "hotel", []byte("which hotel?"), time.Hour)).To(Succeed())
	w.Expect(turn.Ask(w.ctx, "flight", []byte("which flight?"), 0)).Error().To(MatchError(agentdrain.ErrParked))
	questions := a.info("r").Questions
	w.Expect(questions).To(HaveExactElements(HaveField("Payload", "which flight?"), HaveField("Payload", "which hotel?")))
	w.Expect(questions[0].Until).To(BeZero())
	w.Expect(questions[1].Until.Sub(questions[1].Asked)).To(Equal(time.Hour))

	w.Expect(a.agent.Answer(w.ctx, "r", "hotel", []byte("the small one"))).To(HaveField("Duplicate", false))
	turn = a.next()
	w.Expect(turn.OpenQuestion(w.ctx, "hotel", []byte("which hotel?"), time.Hour)).To(Succeed())
	w.Expect(turn.Ask(w.ctx, "hotel", []byte("which hotel?"), time.Hour)).To(BeEquivalentTo("the small one"))
}

func TestACallInsideAnEffectNeverWaitsForThatEffect(t *testing.T) {
	w := newWorld(t)
	// A checkpoint that waited for its own effect would outlast the test.
	w.Settings.SafePoint, w.Settings.PreStop = time.Hour, 2*time.Hour
	a := w.pod()
	turn := a.start("r")
	w.Expect(turn.Effect(w.ctx, "upload", func(ctx context.Context, _ string) ([]byte, error) {
		a.Declare(func(d *run.PodDeclaration) { d.Drain, d.NoWait = run.ReasonRollout, true })
		w.Expect(turn.Ask(ctx, "approval", nil, 0)).Error().To(MatchError(ContainSubstring("inside an effect")))
		return []byte("sent"), turn.Checkpoint(ctx, []byte("half-way"))
	})).To(BeEquivalentTo("sent"))
	w.Expect(turn.checkpoint("sent")).To(MatchError(agentdrain.ErrHandedOff))
}

func TestANegativeBoundOnAnEffectHasRunOutAlready(t *testing.T) {
	w := newWorld(t)
	turn := w.pod().start("r")
	w.Expect(turn.Effect(w.ctx, "late", func(ctx context.Context, _ string) ([]byte, error) {
		return nil, ctx.Err()
	}, agentdrain.Within(-time.Second))).Error().To(MatchError(context.DeadlineExceeded))
}
