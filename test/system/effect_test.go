package system_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

// destination counts what it receives. If it dedups, it acts once on each idempotency key.
type destination struct {
	mu         sync.Mutex
	dedups     bool
	deliveries []string
}

func (d *destination) send(_ context.Context, key string) ([]byte, error) {
	if _, err := d.find(context.Background(), key); err != nil || !d.dedups {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.deliveries = append(d.deliveries, key)
	}
	return []byte("sent"), nil
}

func (d *destination) find(_ context.Context, key string) ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if slices.Contains(d.deliveries, key) {
		return []byte("sent"), nil
	}
	return nil, agentdrain.ErrNotDone
}

var boundaries = []string{"before the intent", "after the intent", "after the call", "after the receipt", "after the checkpoint"}

// dieAt takes a step with one effect as far as a boundary, and kills the agent there.
func (p *pod) dieAt(boundary string, d *destination, options ...agentdrain.EffectOption) {
	turn := p.start("r")
	reach := func(here string) bool {
		if here == boundary {
			p.agent.Kill()
		}
		return turn.stopped() != nil
	}
	if reach("before the intent") {
		return
	}
	_, _ = turn.Effect(turn.ctx, "email", func(ctx context.Context, key string) ([]byte, error) {
		if reach("after the intent") {
			return nil, turn.stopped()
		}
		defer reach("after the call")
		return d.send(ctx, key)
	}, options...)
	if !reach("after the receipt") {
		p.w.Expect(turn.checkpoint("sent")).To(Succeed())
		reach("after the checkpoint")
	}
}

func (p *pod) finishStep(d *destination, want string, options ...agentdrain.EffectOption) {
	if turn := p.next(); turn.State == nil {
		p.w.Expect(turn.Effect(turn.ctx, "email", d.send, options...)).To(BeEquivalentTo(want))
	}
}

func TestARecoverableEffectIsDeliveredOnceWhereverTheAgentDies(t *testing.T) {
	t.Parallel()
	for _, boundary := range boundaries {
		for _, recovery := range []string{"idempotent", "reconciled"} {
			t.Run(recovery+" "+boundary, func(t *testing.T) {
				w, d := newWorld(t), &destination{dedups: recovery == "idempotent"}
				option := agentdrain.Reconcile(d.find)
				if d.dedups {
					option = agentdrain.Idempotent()
				}
				w.pod().dieAt(boundary, d, option)
				w.pod().finishStep(d, "sent", option)
				w.Expect(d.deliveries).To(ConsistOf(MatchRegexp(`^[0-9a-f]{8}-[0-9a-f]{4}-8`)))
			})
		}
	}
}

func TestAnyOtherEffectIsDeliveredAtMostOnceAndHeldIfUnknown(t *testing.T) {
	t.Parallel()
	for _, boundary := range boundaries {
		t.Run(boundary, func(t *testing.T) {
			w, d := newWorld(t), &destination{}
			a := w.pod()
			a.dieAt(boundary, d)
			b, want := w.pod(), "sent"
			if resolution, unknown := map[string]string{"after the intent": "not-done", "after the call": "done"}[boundary]; unknown {
				w.Expect(b.awaitState(agentdrain.Held).UnknownEffects).To(ConsistOf("email"))
				w.Expect(w.View().Held.Runs).To(ConsistOf(run.SampledRun{ID: "r", Cause: run.CauseUnknownEffect}))
				w.Expect(b.agent.Retry(w.ctx, "r")).Error().To(MatchError(ContainSubstring("resolve it first")))
				w.Expect(w.admin(http.MethodPost, "resolve?run=r&outcome="+resolution, "by hand")).To(ok("Pending"))
				if resolution == "done" {
					want = "by hand"
				}
				a.Drain()
				w.Expect(a.AwaitRecord().UnknownEffects).To(Equal(1))
			}
			b.finishStep(d, want)
			w.Expect(d.deliveries).To(HaveLen(1))
		})
	}
}

func TestAnOperatorMayFailARunWithAnUnknownEffect(t *testing.T) {
	w := newWorld(t)
	w.pod().dieAt("after the call", &destination{})
	b := w.pod()
	b.awaitState(agentdrain.Held)
	w.Expect(w.admin(http.MethodPost, "resolve?run=r&outcome=done&key=other", "")).To(refusal(http.StatusConflict, "email"))
	w.Expect(w.admin(http.MethodPost, "resolve?run=r&outcome=maybe", "")).To(refusal(http.StatusBadRequest, "not-done"))
	w.Expect(w.admin(http.MethodPost, "resolve?run=r&outcome=fail", "")).To(ok("Failed"))
	w.Expect(b.agent.Result(w.ctx, "r")).Error().To(HaveField("Cause", "UnknownEffect"))
}

func TestOnlyAnErrorThatProvesNothingHappenedAllowsAnotherTry(t *testing.T) {
	w, d := newWorld(t), &destination{}
	a := w.pod()
	turn := a.start("r")
	failing := func(err error) agentdrain.EffectFunc {
		return func(context.Context, string) ([]byte, error) { return nil, err }
	}
	refused, timeout := errors.New("connection refused"), errors.New("timeout")
	w.Expect(turn.Effect(w.ctx, "first", failing(agentdrain.NotDone(refused)))).Error().To(MatchError(refused))
	w.Expect(turn.Effect(w.ctx, "first", d.send)).To(BeEquivalentTo("sent"))
	w.Expect(turn.Effect(w.ctx, "second", failing(timeout))).Error().To(MatchError(timeout))
	w.Expect(turn.Effect(w.ctx, "second", d.send)).Error().To(MatchError(agentdrain.ErrStopped))
	w.Expect(a.info("r")).To(And(HaveField("State", agentdrain.Held), HaveField("UnknownEffects", ConsistOf("second"))))
	w.Expect(d.deliveries).To(HaveLen(1))
}

func TestAFencedOwnerCannotBeginAnEffect(t *testing.T) {
	w, d := newWorld(t, shortLease), &destination{}
	a, b := w.pod(), w.pod()
	turn := a.start("r")
	a.Uplink.Freeze()
	zombie := async(func() error { _, err := turn.Effect(w.ctx, "email", d.send); return err })
	b.next()
	a.Uplink.Thaw()
	w.Eventually(zombie).Should(Receive(MatchError(agentdrain.ErrFenced)))
	w.Expect(d.deliveries).To(BeEmpty())
	for _, verb := range []string{"intent", "receipt", "park"} {
		w.Expect(a.post("/v1/runs/r/"+verb+"?epoch=1&seq=9&key=k&name=n", "")).To(refusal(http.StatusConflict, "fenced"))
	}
	w.Expect(a.post("/v1/events", "r 1 1 2\nhi")).To(ok(`"code":"fenced"`))
}

func TestADrainingPodBeginsNoEffectThatDoesNotFit(t *testing.T) {
	w, d := newWorld(t), &destination{}
	a, b := w.pod(), w.pod()
	turn := a.start("r")
	a.Declare(func(d *run.PodDeclaration) { d.Terminating, d.CutoffIn = true, time.Hour })
	w.Expect(turn.Effect(w.ctx, "quick", d.send, agentdrain.Within(time.Minute))).To(BeEquivalentTo("sent"))
	w.Expect(turn.Effect(w.ctx, "slow", d.send, agentdrain.Within(2*time.Hour))).Error().To(MatchError(agentdrain.ErrStopped))
	w.Expect(d.deliveries).To(HaveLen(1))
	turn = b.next()
	for _, key := range []string{"quick", "slow"} {
		w.Expect(turn.Effect(w.ctx, key, d.send, agentdrain.Within(2*time.Hour))).To(BeEquivalentTo("sent"))
	}
	w.Expect(d.deliveries).To(HaveLen(2))
	w.Expect(d.deliveries[0]).NotTo(Equal(d.deliveries[1]))
}

func TestAHandoffWaitsForAnEffectInFlight(t *testing.T) {
	w := newWorld(t)
	old, _ := w.pod(), w.servingPod()
	turn := old.start("r")
	old.Drain()
	w.Expect(turn.Effect(w.ctx, "email", func(context.Context, string) ([]byte, error) {
		return nil, turn.checkpoint("from another goroutine")
	})).To(BeEmpty())
	w.Expect(turn.checkpoint("after it")).To(MatchError(agentdrain.ErrHandedOff))
}
