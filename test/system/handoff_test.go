package system_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

func TestTheCheckpointIsTheHandoff(t *testing.T) {
	w := newWorld(t)
	old := w.pod()
	turn := old.start("r")
	old.Drain()
	w.Eventually(old.agent.Draining()).Should(BeClosed())
	w.Expect(old.Ready()).To(BeFalse())
	w.Expect(turn.checkpoint("1")).To(Succeed(), "there is no successor yet")
	w.Expect(old.View().Moving.Runs).To(ConsistOf(run.SampledRun{ID: "r", Pod: old.UID}))

	successor := w.servingPod()
	w.Expect(turn.checkpoint("2")).To(MatchError(agentdrain.ErrHandedOff))
	w.Expect(successor.next()).To(And(
		HaveField("Input", BeEquivalentTo("input of r")), HaveField("State", BeEquivalentTo("2")), HaveField("Epoch", BeEquivalentTo(2))))
	w.Expect(old.AwaitRecord().Tally).To(Equal(run.Tally{Admitted: 1, HandedOff: 1}))
}

func TestAnEmptyCheckpointIsStillACheckpoint(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	w.Expect(a.start("r").checkpoint("")).To(Succeed())
	a.agent.Kill()
	w.Expect(w.pod().next().State).To(And(Not(BeNil()), BeEmpty()))
}

func TestALostStopIsGivenAgain(t *testing.T) {
	w := newWorld(t)
	old, successor := w.pod(), w.servingPod()
	old.start("r")
	old.Drain()
	const write = "/v1/runs/r/checkpoint?epoch=1&seq=1"
	old.Uplink.Mute()
	reply := make(chan answer, 1)
	go func() { reply <- old.post(write, "1") }()
	w.Expect(successor.next().checkpoint("2")).To(Succeed())
	old.Uplink.Cut()
	w.Eventually(reply).Should(Receive(HaveField("Body", "stop")))
	w.Expect(old.raw(http.MethodGet, "/v1/runs/r/state", nil)).To(HaveField("Body", "2"))
}

func TestALostAssignmentIsDeliveredOnReconnect(t *testing.T) {
	w := newWorld(t)
	old, successor := w.pod(), w.servingPod()
	turn := old.start("r")
	old.Drain()
	successor.Uplink.Mute()
	w.Expect(turn.checkpoint("1")).To(MatchError(agentdrain.ErrHandedOff))
	successor.Uplink.Cut()
	w.Expect(successor.next().Epoch).To(BeEquivalentTo(2))
}

func TestADrainingPodAdmitsOnlyDuringPropagation(t *testing.T) {
	w := newWorld(t)
	w.Settings.Propagation = time.Hour
	patient := w.pod()
	patient.Drain()
	w.Expect(patient.start("late").ID).To(Equal("late"))

	w.Settings.Propagation = 0
	prompt := w.pod()
	turn := prompt.start("r")
	prompt.Drain()
	refused := prompt.post("/v1/runs/too-late/start?handler=work", "")
	w.Expect(refused).To(refusal(http.StatusServiceUnavailable, "draining"))
	w.Expect(refused.Header.Get("Retry-After")).To(Equal("1"))
	turn.succeed("")
	w.Expect(prompt.AwaitRecord().Tally).To(Equal(run.Tally{Admitted: 1, Finished: 1, Refused: 1}))
}

func TestThePreStopHookHoldsUntilTheRunsHaveLeft(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	turn := a.start("r")
	hook := async(func() error { a.PreStop(w.ctx); return nil })
	w.Eventually(a.View).Should(HaveField("Phase", run.Draining))
	w.Consistently(hook).ShouldNot(Receive())
	// Nobody has told the ledger the real deadline, so the run does not wait for a successor.
	w.Expect(turn.checkpoint("1")).To(MatchError(agentdrain.ErrHandedOff))
	w.Eventually(hook).Should(Receive())
	w.Expect(a.AwaitRecord().Reason).To(Equal(run.ReasonTerminated))
	w.Expect(w.pod().next().State).To(BeEquivalentTo("1"))
}

func TestARunWithNoSafePointInTimeIsFenced(t *testing.T) {
	w := newWorld(t)
	w.Settings.PreStop = 200 * time.Millisecond
	a, b := w.pod(), w.pod()
	turn := a.start("r")
	w.Expect(turn.checkpoint("1")).To(Succeed())
	a.PreStop(w.ctx)
	w.Eventually(turn.stopped).Should(MatchError(agentdrain.ErrFenced))
	w.Expect(b.next().State).To(BeEquivalentTo("1"))
	w.Expect(a.AwaitRecord().Tally).To(Equal(run.Tally{Admitted: 1, Orphaned: 1}))
	w.Expect(b.info("r").Crashes).To(BeZero())
}

func TestTheAgentsHookAloneMovesItsRunsAndLeavesThePod(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	turn := a.start("r")
	hook := async(func() error { a.Get(w.ctx, podconfig.AgentHookPrefix+a.Config.HookSecret); return nil })
	w.Eventually(func() error { return turn.checkpoint("1") }).Should(MatchError(agentdrain.ErrHandedOff))
	w.Eventually(hook).Should(Receive())
	a.agent.Kill()
	a.restartAgent()
	w.Expect(a.next().State).To(BeEquivalentTo("1"))
	w.Expect(a.View().Phase).To(Equal(run.Accepting))
	w.Expect(a.Ready()).To(BeTrue())
	w.Expect(a.info("r").Crashes).To(BeZero())
}

func TestOneProcessLeavesAndItsSiblingTakesItsRuns(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	leaver := a.agent
	turn := a.start("r")
	a.restartAgent()
	staying := a.start("staying")
	exited := async(func() error { return leaver.Shutdown(context.Background()) })
	w.Eventually(func() error { return turn.checkpoint("1") }).Should(MatchError(agentdrain.ErrHandedOff))
	w.Eventually(exited).Should(Receive(Succeed()))
	w.Expect(a.next().ID).To(Equal("r"))
	w.Expect(staying.checkpoint("1")).To(Succeed())
}

func TestAHookNeedsThePodsSecret(t *testing.T) {
	w := newWorld(t)
	a, b := w.pod(), w.pod()
	for _, prefix := range []string{podconfig.PodHookPrefix, podconfig.AgentHookPrefix} {
		w.Expect(a.Get(w.ctx, prefix+b.Config.HookSecret)).To(Equal(http.StatusForbidden))
		w.Expect(a.Get(w.ctx, prefix)).To(Equal(http.StatusNotFound))
	}
	w.Expect(a.Get(w.ctx, "/v1/runs/r")).To(Equal(http.StatusNotFound))
	w.Expect(a.Ready()).To(BeTrue())
}

func TestShutdownWaitsForTheDrainBeforeItClosesAnything(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	turn := a.start("r")
	closed := make(chan struct{})
	a.agent.OnShutdown("database", func(context.Context) error { close(closed); return nil })
	a.Get(w.ctx, podconfig.PodHookPrefix+a.Config.HookSecret)
	exited := async(func() error { return a.agent.Shutdown(w.ctx) })
	w.Consistently(closed).ShouldNot(BeClosed())
	w.Expect(turn.checkpoint("1")).To(MatchError(agentdrain.ErrHandedOff))
	w.Eventually(exited).Should(Receive(Succeed()))
	w.Expect(closed).To(BeClosed())
}

func TestAStoppingLedgerWaitsForEvictedAgents(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	turn := a.start("r")
	a.Get(w.ctx, podconfig.PodHookPrefix+a.Config.HookSecret)
	lingered := async(func() error { w.ledger.Server.Linger(w.ctx); return nil })
	w.Consistently(lingered, "3s").ShouldNot(Receive())
	w.Expect(turn.checkpoint("1")).To(MatchError(agentdrain.ErrHandedOff))
	w.Eventually(lingered).Should(Receive())
}

func TestARunThatIsDeclaredLongDoesNotWaitOutTheFinishWindow(t *testing.T) {
	w := newWorld(t)
	w.Settings.FinishWindow = time.Hour
	old, successor := w.pod(), w.servingPod()
	short, long := old.start("short"), old.start("long", agentdrain.Expected(2*time.Hour))
	old.Drain()
	w.Expect(short.checkpoint("1")).To(Succeed())
	w.Expect(long.checkpoint("1")).To(MatchError(agentdrain.ErrHandedOff))
	w.Expect(successor.next().ID).To(Equal("long"))
}
