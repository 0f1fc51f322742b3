package system_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

func longLease(p *run.Policy)  { p.Lease = time.Hour }
func shortLease(p *run.Policy) { p.Lease = 3 * time.Second }

func TestADeadAgentsRunsMoveWithoutWaitingForTheLease(t *testing.T) {
	w := newWorld(t, longLease)
	a, b := w.pod(), w.pod()
	w.Expect(a.start("r").checkpoint("1")).To(Succeed())
	a.agent.Kill()
	w.Expect(b.next().State).To(BeEquivalentTo("1"))
	w.Expect(b.info("r").Crashes).To(Equal(1))
	w.Expect(a.Ready()).To(BeFalse())
}

func TestARunThatIsSentToADeadAgentIsNotBlamedForItsDeath(t *testing.T) {
	w := newWorld(t, longLease)
	a, b := w.pod(), w.servingPod()
	w.Expect(a.start("r").checkpoint("1")).To(Succeed())
	b.agent.Line.Freeze()
	a.agent.Kill()
	w.Eventually(func() string { return w.admin(http.MethodGet, "show?run=r", "").Body }).Should(ContainSubstring(`"epoch":2`))
	// The assignment came before this reply, so b's sidecar has passed it on.
	w.Expect(b.post("/v1/runs/warm-"+b.UID+"/cancel", "").Status).To(Equal(http.StatusOK))
	b.agent.Kill()
	c := w.pod()
	w.Expect(c.next().Epoch).To(BeEquivalentTo(3))
	w.Expect(c.info("r").Crashes).To(Equal(1))

	c.agent.Kill()
	w.Eventually(func() string { return w.admin(http.MethodGet, "show?run=r", "").Body }).Should(ContainSubstring(`"crashes":2`))
}

func TestAFencedOwnersEveryWriteIsRefused(t *testing.T) {
	w := newWorld(t, shortLease)
	a, b := w.pod(), w.pod()
	turn := a.start("r")
	w.Expect(turn.checkpoint("1")).To(Succeed())
	a.Uplink.Freeze()
	late := async(func() error { return turn.checkpoint("zombie") })
	w.Expect(b.next().State).To(BeEquivalentTo("1"))
	w.Expect(a.AwaitRecord().Reason).To(Equal(run.ReasonLeaseExpired))

	a.Uplink.Thaw()
	w.Eventually(late).Should(Receive(MatchError(agentdrain.ErrFenced)))
	for _, verb := range []string{"checkpoint", "succeed", "fail"} {
		for _, epoch := range []string{"1", "2"} {
			w.Expect(a.post("/v1/runs/r/"+verb+"?seq=9&epoch="+epoch, "zombie")).To(refusal(http.StatusConflict, "fenced"))
		}
	}
	w.Expect(b.raw(http.MethodGet, "/v1/runs/r/state", nil)).To(HaveField("Body", "1"))
	w.Eventually(a.Ready).Should(BeFalse())
}

func TestASidecarRestartRepeatsNothing(t *testing.T) {
	w := newWorld(t, longLease)
	a, b := w.pod(), w.pod()
	turn := a.start("r")
	a.Stop()
	written := async(func() error { return turn.checkpoint("1") })
	w.Consistently(written).ShouldNot(Receive())
	a.Start()
	w.Eventually(written).Should(Receive(Succeed()))
	w.Eventually(a.Ready).Should(BeTrue())
	w.Expect(turn.checkpoint("2")).To(Succeed())
	w.Expect(b.info("r").Epoch).To(BeEquivalentTo(1))

	a.agent.Kill()
	w.Expect(b.next().State).To(BeEquivalentTo("2"), "the new sidecar knows whose run it was")
}

func TestARestartedSidecarLearnsThatItIsDraining(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	turn := a.start("r")
	a.Stop()
	a.Drain()
	a.Start()
	w.Eventually(a.agent.Draining()).Should(BeClosed())
	w.Expect(a.Ready()).To(BeFalse())
	w.Expect(turn.stopped()).To(Succeed())
}

func TestARunThatNoProcessClaimsAfterASidecarRestartIsResumed(t *testing.T) {
	w := newWorld(t, func(p *run.Policy) { p.Lease = 4 * time.Second })
	a := w.pod()
	w.Expect(a.start("r").checkpoint("1")).To(Succeed())
	a.Stop()
	a.agent.Kill()
	a.Start()
	a.restartAgent()
	w.Expect(a.next()).To(And(HaveField("Epoch", BeEquivalentTo(2)), HaveField("State", BeEquivalentTo("1"))))
}

func TestCheckpointsWaitForTheLedgerAndNoLeaseRunsMeanwhile(t *testing.T) {
	w := newWorld(t, shortLease)
	a, b := w.pod(), w.pod()
	turn := a.start("r")
	w.ledger.Stop()
	written := async(func() error { return turn.checkpoint("1") })
	w.Consistently(written, w.Lease()+time.Second).ShouldNot(Receive())
	w.Expect(a.Ready()).To(BeTrue())
	w.ledger.Start()
	w.Eventually(written).Should(Receive(Succeed()))
	w.Expect(b.info("r")).To(And(HaveField("Epoch", BeEquivalentTo(1)), HaveField("Checkpoints", BeEquivalentTo(1))))
}

func TestADeathDuringAnOutageIsReportedAfterIt(t *testing.T) {
	w := newWorld(t, longLease)
	a, b := w.pod(), w.pod()
	a.start("r")
	w.ledger.Stop()
	a.agent.Kill()
	w.ledger.Start()
	w.Expect(b.next().ID).To(Equal("r"))
}

func TestAPodThatIsGoneLosesItsRunsAndItsAccess(t *testing.T) {
	w := newWorld(t, longLease)
	a, b := w.pod(), w.pod()
	turn := a.start("r")
	w.DeclareGone(a.UID)
	w.Expect(b.next().ID).To(Equal("r"))
	w.Eventually(turn.stopped).Should(MatchError(agentdrain.ErrFenced))
	w.Expect(a.raw(http.MethodGet, "/v1/runs/r/input", nil).Status).To(Equal(http.StatusServiceUnavailable))
}

// It gets no other session, so the last one must not end before it has told of the loss.
func TestAPodThatIsGoneInMidCallHearsThatItsRunsAreFenced(t *testing.T) {
	w := newWorld(t, longLease)
	for round := range 5 {
		a := w.pod()
		var refusals []chan error
		for n := range 8 {
			turn := a.start(fmt.Sprint(round, "-", n))
			refusals = append(refusals, async(func() (err error) {
				for err == nil {
					err = turn.checkpoint("1")
				}
				return err
			}))
		}
		w.DeclareGone(a.UID)
		for _, refused := range refusals {
			w.Eventually(refused).Should(Receive(MatchError(agentdrain.ErrFenced)))
		}
		w.Expect(w.admin(http.MethodPost, "stop?all", "")).To(ok(`"runs":8`))
	}
}
