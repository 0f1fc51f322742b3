package state

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

func (f *fixture) retry(r *Run, retrying Retrying) error {
	defer f.Flush(f.now)
	f.Recall(r)
	return f.Retry(r, retrying, f.now)
}

func TestTurnsEndInOrderThoughTheClockStepsBack(t *testing.T) {
	f := newFixture(t)
	f.pod()
	first := f.submit(Request{ID: "first", Key: "k"})
	f.succeed(first)
	f.now = f.now.Add(-time.Hour)
	second := f.submit(Request{ID: "second", Key: "k"})
	f.succeed(second)
	f.Expect(second.Since).To(BeTemporally(">", first.Since))

	f.Workload = Restore(Image{Meta: f.Meta, LastMoment: second.Since}, f.now)
	f.pod()
	third := f.submit(Request{ID: "third", Key: "k"})
	f.succeed(third)
	f.Expect(third.Since).To(BeTemporally(">", second.Since))
}

func TestAFailedTurnKeepsItsPlaceUntilALaterOneBegins(t *testing.T) {
	f := newFixture(t)
	p := f.pod()
	failed, later := f.submit(Request{ID: "failed", Key: "k"}), f.submit(Request{ID: "later", Key: "k"})
	f.checkpoint(failed)
	f.declare(p, run.PodDeclaration{Ready: false})
	f.fail(failed)
	f.Expect(f.retry(failed, Retrying{})).To(Succeed())
	f.declare(p, run.PodDeclaration{Ready: true})
	f.Expect([]run.State{failed.State, later.State}).To(Equal([]run.State{run.Running, run.Pending}))

	f.fail(failed)
	f.Expect(f.retry(failed, Retrying{})).To(HaveField("Code", run.CodeConflict))
	// The store cannot show an end that is in the same transaction as the retry.
	f.Expect(f.Succeed(f.next(later), f.now)).Error().NotTo(HaveOccurred())
	f.Expect(f.retry(failed, Retrying{})).To(HaveField("Code", run.CodeConflict))
	f.Expect(f.retry(failed, Retrying{Overtaken: true, Anyway: true})).To(Succeed())
	f.Expect(failed.State).To(Equal(run.Running))
}

func TestADeletedWorkloadKeepsLiveRunsForAWeekAtTheLeast(t *testing.T) {
	f := newFixture(t)
	f.submit(Request{ID: "r"})
	f.Declare(run.Declaration{Deleted: true}, f.now)
	week := 7 * 24 * time.Hour
	f.Expect(f.Expired(f.now.Add(week - time.Second))).To(BeFalse())
	f.Expect(f.Expired(f.now.Add(week))).To(BeTrue())
	f.CancelSome(10, f.now)
	f.Expect(f.Expired(f.now.Add(testPolicy.Retention))).To(BeTrue())
}
