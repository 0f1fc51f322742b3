package system_test

import (
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

// beginTurn starts a run in the tests' one thread.
func (p *pod) beginTurn(id string) *owner {
	p.w.t.Helper()
	p.submit(id, agentdrain.Key("chat"))
	return p.owning(p.next())
}

func expired() OmegaMatcher { return refusal(http.StatusNotFound, `"expired":true`) }

func TestAThreadKeepsItsBookmarkPastRetentionAndSaysThatItsLastTurnExpired(t *testing.T) {
	w := newWorld(t, func(p *run.Policy) { p.Retention = time.Millisecond })
	a := w.pod()
	first := a.beginTurn("first")
	w.Expect(a.get("first/previous")).To(And(refusal(http.StatusNotFound, "not_found"), Not(expired())))
	first.write("checkpoint?bookmark=it's+here", "")
	first.write("succeed", "my name is X")
	w.Eventually(func() int { return a.get("first").Status }).Should(Equal(http.StatusNotFound))
	w.Declare(func(d *run.Declaration) { d.Policy.Retention = time.Hour })

	second := a.beginTurn("second")
	w.Expect(a.get("second/previous")).To(expired())
	w.Expect(a.get("second/bookmark")).To(says("it's here"))
	second.write("succeed", "who are you?")

	a.beginTurn("third")
	w.Expect(a.get("third/previous")).To(says("who are you?"))
	w.Expect(a.get("third/bookmark").Status).To(Equal(http.StatusNotFound), "a turn without one has come since")
}

func TestPurgingTheLastTurnDoesNotBringBackAnOlderOne(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	for _, id := range []string{"1", "2", "3"} {
		a.beginTurn(id).write("succeed", id)
	}
	a.beginTurn("r")
	w.admin(http.MethodPost, "purge?run=1", "")
	w.Expect(a.get("r/previous")).To(says("3"))
	w.admin(http.MethodPost, "purge?run=3", "")
	w.Expect(a.get("r/previous")).To(expired())

	w.admin(http.MethodPost, "cancel?run=r", "")
	w.Expect(w.admin(http.MethodPost, "purge?all", "")).To(ok(`{"runs":2}`))
	w.Expect(w.rows("threads")).To(BeZero())
}

func TestTheNextTurnGoesOnFromWhatAStoppedOneCommitted(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	a.beginTurn("cancelled").write("checkpoint?bookmark=booked", "")
	a.post("/v1/runs/cancelled/cancel", "")

	failed := a.beginTurn("failed")
	w.Expect(a.get("failed/bookmark")).To(says("booked"))
	failed.write("checkpoint?bookmark=limited", "")
	failed.write("fail", "429")

	later := a.beginTurn("later")
	w.Expect(a.get("later/bookmark")).To(says("limited"))
	later.write("checkpoint?bookmark=three", "")
	later.write("succeed", "three")

	w.Expect(a.post("/v1/runs/failed/retry", "")).To(conflict("would erase it"))
	// A retry that is called off before it runs leaves the thread where it was.
	holder := a.beginTurn("holder")
	w.Expect(a.post("/v1/runs/failed/retry?anyway=true", "")).To(ok("Pending"))
	a.post("/v1/runs/failed/cancel", "")
	w.Expect(a.get("holder/bookmark")).To(says("three"))
	w.Expect(holder.write("checkpoint?bookmark=%ff", "").Status).To(Equal(http.StatusBadRequest))
}
