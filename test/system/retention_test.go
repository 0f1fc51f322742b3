package system_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

// rows counts what is stored of runs.
func (w *world) rows(tables ...string) (total int) {
	w.t.Helper()
	database, err := w.ledger.Open()
	w.Expect(err).NotTo(HaveOccurred())
	defer database.Close()
	for _, table := range append(tables, "runs", "payloads", "chunks", "events") {
		var count int
		w.Expect(database.Reader().QueryRowContext(w.ctx, "SELECT count(*) FROM "+table).Scan(&count)).To(Succeed())
		total += count
	}
	return total
}

func TestRetentionRemovesEndedRunsWithAllTheirParts(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	a.start("live")
	live := w.rows()
	for i := range 120 {
		a.start(fmt.Sprint(i)).succeed("")
	}
	heavy := a.start("r")
	w.Expect(heavy.Checkpoint(w.ctx, noise(10<<20))).To(Succeed())
	w.Expect(heavy.Effect(w.ctx, "email", func(context.Context, string) ([]byte, error) { return nil, nil })).To(BeEmpty())
	a.signal("", "")
	w.emit(heavy, "token")
	cursor := w.expectEvent(a.follow(""), agentdrain.Data, "token").Cursor
	heavy.fail(errors.New("no"))
	a.awaitState(agentdrain.Failed)
	w.Expect(w.View().Runs).To(HaveKeyWithValue(run.Failed, 1))

	w.Declare(func(d *run.Declaration) { d.Policy.Retention = time.Millisecond })
	w.Eventually(w.rows, "1m", "200ms").Should(Equal(live))
	w.Expect(w.View().Runs).To(And(HaveKeyWithValue(run.Succeeded, 0), HaveKeyWithValue(run.Failed, 0), HaveKeyWithValue(run.Running, 1)))

	w.emit(a.start("r"), "another run's")
	w.expectEvent(a.follow(cursor), "error", "")
}

func TestADeletedWorkloadKeepsItsLiveRunsPastAShortRetentionAndThenGoesWhole(t *testing.T) {
	w := newWorld(t, func(p *run.Policy) { p.Retention = time.Second })
	a := w.pod()
	w.Expect(a.start("r").park(0)).To(MatchError(agentdrain.ErrParked))
	a.start("ended", agentdrain.Key("thread")).succeed("")
	w.Expect(a.agent.Result(w.ctx, "ended")).To(BeEmpty())
	w.Declare(func(d *run.Declaration) { d.Deleted = true })
	w.DeclareGone(a.UID)
	w.Eventually(func() int { return w.admin(http.MethodGet, "show?run=ended", "").Status }).Should(Equal(http.StatusNotFound))
	w.Consistently(func() answer { return w.admin(http.MethodGet, "show?run=r", "") }, "2500ms", "100ms").Should(ok("Parked"))

	w.admin(http.MethodPost, "cancel?run=r", "")
	w.Eventually(func() int { return w.rows("workloads", "pods", "drains", "threads") }, "1m", "200ms").Should(BeZero())
}

func TestPurgeTakesOnlyEndedRuns(t *testing.T) {
	w := newWorld(t)
	for _, id := range []string{"1", "2", "live"} {
		w.admin(http.MethodPost, "submit?handler=work&run="+id, "input")
	}
	w.admin(http.MethodPost, "cancel?run=1", "")
	w.admin(http.MethodPost, "cancel?run=2", "")
	w.Expect(w.admin(http.MethodPost, "purge?run=live", "")).To(refusal(http.StatusConflict, "cancel it"))
	w.Expect(w.admin(http.MethodPost, "purge?run=1", "")).To(ok(`{"runs":1}`))
	w.Expect(w.admin(http.MethodPost, "purge?all", "")).To(ok(`{"runs":1}`))
	w.Expect(w.admin(http.MethodGet, "read?run=2&part=input", "").Status).To(Equal(http.StatusNotFound))
	w.Expect(w.admin(http.MethodGet, "read?run=live&part=input", "")).To(ok("input"))
}
