package system_test

import (
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

func (p *pod) signal(id, payload string) {
	p.w.t.Helper()
	_, err := p.agent.Signal(p.w.ctx, "r", agentdrain.Signal{Name: "approval", ID: id, Payload: []byte(payload)})
	p.w.Expect(err).NotTo(HaveOccurred())
}

func (t *turn) park(timeout time.Duration) error {
	return t.Park(t.ctx, []byte("draft"), "approval", timeout)
}

func wokenBy(payload string) OmegaMatcher {
	return And(HaveField("State", BeEquivalentTo("draft")), HaveField("Signal.Payload", BeEquivalentTo(payload)))
}

func TestAParkedRunHoldsNoPodAndOutlivesAllOfThemAndTheLedger(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	w.Expect(a.start("r").park(0)).To(MatchError(agentdrain.ErrParked))
	a.Drain()
	w.Expect(a.AwaitRecord().Tally).To(Equal(run.Tally{Admitted: 1, Parked: 1}))
	w.DeclareGone(a.UID)
	w.ledger.Stop()
	w.ledger.Start()
	w.Expect(w.admin(http.MethodGet, "show?run=r", "")).To(ok(`"awaits":"approval"`))
	w.Expect(w.admin(http.MethodPost, "signal?run=r&name=other", "")).To(refusal(http.StatusCreated, "Parked"))
	w.Expect(w.admin(http.MethodPost, "signal?run=r&name=approval", "yes")).To(refusal(http.StatusCreated, "Pending"))
	w.Expect(w.pod().next()).To(wokenBy("yes"))
}

func TestAnEarlyOrRepeatedSignalIsHandledOnce(t *testing.T) {
	w := newWorld(t)
	a, b := w.pod(), w.pod()
	b.Drain()
	turn := a.start("r")
	b.signal("1", "first")
	b.signal("1", "first")
	b.signal("2", "second")
	for _, payload := range []string{"first", "second"} {
		w.Expect(turn.park(0)).To(MatchError(agentdrain.ErrParked))
		turn = a.next()
		w.Expect(turn).To(wokenBy(payload))
	}
	w.Expect(turn.park(0)).To(MatchError(agentdrain.ErrParked))
	b.signal("2", "second")
	w.Expect(a.info("r").State).To(Equal(agentdrain.Parked))
}

func TestASignalStandsUntilTheNextCheckpoint(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	w.Expect(a.start("r").park(0)).To(MatchError(agentdrain.ErrParked))
	a.signal("", "yes")
	a.next()
	a.agent.Kill()
	a.restartAgent()
	turn := a.next()
	w.Expect(turn).To(wokenBy("yes"))
	w.Expect(turn.checkpoint("approved")).To(Succeed())
	a.agent.Kill()
	a.restartAgent()
	w.Expect(a.next().Signal).To(BeNil())
}

func TestAParkTimesOutAcrossALedgerRestart(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	w.Expect(a.start("r").park(500 * time.Millisecond)).To(MatchError(agentdrain.ErrParked))
	w.ledger.Stop()
	w.ledger.Start()
	w.Expect(a.next().Signal).To(Equal(&agentdrain.Signal{Name: "approval", TimedOut: true}))
}
