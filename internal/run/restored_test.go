package run

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestNoRunFromABackupGoesOnByItself(t *testing.T) {
	now := time.Unix(2e9, 0)
	for _, c := range []struct {
		run   Run
		state State
		cause Cause
	}{
		{Run{State: Pending}, Held, CauseRestored},
		{Run{State: Parked}, Held, CauseRestored},
		{Run{State: Running, Owner: "pod", Intents: []Intent{{InFlight: true, Recovery: Idempotent}}}, Held, CauseRestored},
		{Run{State: Running, Owner: "pod", Intents: []Intent{{InFlight: true}}}, Held, CauseUnknownEffect},
		{Run{State: Held, Cause: CauseRejected}, Held, CauseRestored},
		{Run{State: Held, Cause: CauseCrashLoop}, Held, CauseCrashLoop},
		{Run{State: Failed, Cause: CauseHandler}, Failed, CauseHandler},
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
	r := &Run{ID: "r", Handler: "work", State: Pending}
	r.Quarantine(f.now)
	f.Workload = Restore(Image{Meta: f.Meta, Live: []*Run{r}}, f.now)
	f.RetryHeld(CauseRestored, f.now)
	f.pod()
	f.Expect(f.done(f.BeginEffect(f.next(r), Effect{Key: "mail", Recovery: Reconciled}, f.now))).To(Equal(Reconcile))
	f.Expect(f.intend(r, "has no way to ask")).To(Equal(Perform))
}
