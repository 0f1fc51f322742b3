package state

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

func TestNoRunFromABackupGoesOnByItself(t *testing.T) {
	now := time.Unix(2e9, 0)
	for _, c := range []struct {
		run   Run
		state run.State
		cause run.Cause
	}{
		{Run{State: run.Pending}, run.Held, run.CauseRestored},
		{Run{State: run.Parked}, run.Held, run.CauseRestored},
		{Run{State: run.Running, Owner: "pod", Intents: []Intent{{InFlight: true, Recovery: run.Idempotent}}}, run.Held, run.CauseRestored},
		{Run{State: run.Running, Owner: "pod", Intents: []Intent{{InFlight: true}}}, run.Held, run.CauseUnknownEffect},
		{Run{State: run.Held, Cause: run.CauseRejected}, run.Held, run.CauseRestored},
		{Run{State: run.Held, Cause: run.CauseCrashLoop}, run.Held, run.CauseCrashLoop},
		{Run{State: run.Failed, Cause: run.CauseHandler}, run.Failed, run.CauseHandler},
	} {
		g, r := NewWithT(t), &c.run
		cursor, key := r.Cursor(0), new(Workload).IdempotencyKey(r, "email")
		r.Quarantine(now)
		g.Expect(r).To(And(HaveField("State", c.state), HaveField("Cause", c.cause), HaveField("Owner", ""), HaveField("Epoch", now.UnixMilli())))
		g.Expect(r.effectInFlight()).To(BeFalse())
		g.Expect(r.ParseCursor(cursor)).Error().To(HaveOccurred())
		g.Expect(new(Workload).IdempotencyKey(r, "email")).To(Equal(key))
	}
}

func TestARestoredRunAsksTheDestinationBeforeEachEffectThatCanBeReconciled(t *testing.T) {
	f := newFixture(t)
	r := &Run{ID: "r", Handler: "work", State: run.Pending}
	r.Quarantine(f.now)
	f.Workload = Restore(Image{Meta: f.Meta, Live: []*Run{r}}, f.now)
	f.RetryHeld(run.CauseRestored, f.now)
	f.pod()
	f.Expect(f.done(f.BeginEffect(f.next(r), Effect{Key: "mail", Recovery: run.Reconciled}, f.now))).To(Equal(Reconcile))
	f.Expect(f.intend(r, "has no way to ask")).To(Equal(Perform))
}
