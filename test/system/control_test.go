package system_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/api/runsapi"
	"github.com/agentdrain/agentdrain/internal/run"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

func TestTurnsOfAThreadNeverOverlapAndReadTheOneBefore(t *testing.T) {
	w := newWorld(t)
	a, thread := w.pod(), agentdrain.Key("chat")
	first := a.start("first", thread)
	w.Expect(first.Previous(w.ctx)).To(BeNil())
	a.submit("second", thread)
	a.submit("third", thread)
	w.Expect(a.agent.Start(w.ctx, "direct", "work", nil, thread)).Error().To(MatchError(agentdrain.ErrRefused))

	b := w.servingPod()
	a.Drain()
	w.Expect(first.checkpoint("1")).To(MatchError(agentdrain.ErrHandedOff))
	w.Expect(b.next().ID).To(Equal("first"))
	b.agent.Kill()
	w.ledger.Stop()
	w.ledger.Start()
	b.restartAgent()
	first = b.next()
	w.Expect(first.ID).To(Equal("first"))
	w.Expect(b.info("second").State).To(Equal(agentdrain.Pending))

	first.succeed("hello")
	second := b.next()
	w.Expect(second.Previous(w.ctx)).To(BeEquivalentTo("hello"))
	second.fail(errors.New("no"))
	third := b.next()
	w.Expect(third.Previous(w.ctx)).To(BeEquivalentTo("hello"))
	w.Expect(b.agent.Retry(w.ctx, "second")).To(HaveField("State", agentdrain.Pending))
	w.Expect(b.info("second").State).To(Equal(agentdrain.Pending), "a retried turn goes to the back")
	third.succeed("bye")
	w.Expect(b.next().Previous(w.ctx)).To(BeEquivalentTo("bye"))
}

func TestCancelFromAnyPod(t *testing.T) {
	w := newWorld(t)
	a, b := w.pod(), w.pod()
	turn := a.start("r")
	w.Expect(b.agent.Cancel(w.ctx, "r")).To(HaveField("State", agentdrain.Cancelled))
	w.Eventually(turn.stopped).Should(MatchError(agentdrain.ErrCancelled))
	w.Expect(b.agent.Retry(w.ctx, "r")).Error().To(MatchError(agentdrain.ErrConflict))
	w.Expect(b.agent.Signal(w.ctx, "r", agentdrain.Signal{Name: "late"})).Error().To(MatchError(agentdrain.ErrConflict))
	w.Expect(b.agent.Cancel(w.ctx, "nobody")).Error().To(MatchError(agentdrain.ErrNotFound))
	a.Drain()
	w.Expect(a.AwaitRecord().Tally).To(Equal(run.Tally{Admitted: 1, Cancelled: 1}))
}

func TestACancelledOrphanStaysCancelled(t *testing.T) {
	w := newWorld(t, shortLease)
	a, b := w.pod(), w.pod()
	turn := a.start("r")
	a.Uplink.Freeze()
	turn.succeed("too late")
	w.Expect(b.agent.Cancel(w.ctx, "r")).To(HaveField("State", agentdrain.Cancelled))
	a.AwaitRecord()
	a.Uplink.Thaw()
	w.Eventually(turn.stopped).Should(MatchError(agentdrain.ErrStopped))
	w.Expect(b.agent.Result(w.ctx, "r")).Error().To(HaveField("State", agentdrain.Cancelled))
	w.Expect(b.turns).To(BeEmpty())
}

func TestRetryGoesOnFromTheLastCheckpoint(t *testing.T) {
	w := newWorld(t, func(p *run.Policy) { p.Resume = run.ResumeManual })
	a := w.pod()
	turn := a.start("r")
	w.Expect(turn.checkpoint("1")).To(Succeed())
	turn.fail(errors.New("rate limit"))
	a.awaitState(agentdrain.Failed)
	w.Expect(a.agent.Retry(w.ctx, "r")).Error().NotTo(HaveOccurred())
	w.Expect(a.next().State).To(BeEquivalentTo("1"))
	a.agent.Kill()
	a.restartAgent()
	a.awaitState(agentdrain.Held)
	w.Expect(w.admin(http.MethodPost, "retry?run=r", "")).To(ok("Pending"))
	w.Expect(a.next().State).To(BeEquivalentTo("1"))
	w.Expect(w.View().Runs).To(And(HaveKeyWithValue(run.Running, 1), HaveKeyWithValue(run.Failed, 0)))
}

func TestARunPastItsDeadlineIsNeverResumed(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	turn := a.start("r", agentdrain.Deadline(2*time.Second))
	w.Eventually(turn.stopped).Should(MatchError(agentdrain.ErrCancelled))
	w.Expect(a.agent.Result(w.ctx, "r")).Error().To(HaveField("Cause", "DeadlineExceeded"))
	w.Expect(a.agent.Retry(w.ctx, "r")).Error().To(MatchError(ContainSubstring("past its deadline")))
	w.Expect(a.agent.Retry(w.ctx, "r", agentdrain.Deadline(time.Hour))).Error().NotTo(HaveOccurred())
	w.Expect(a.next().ID).To(Equal("r"))
}

func TestAnEmergencyStopHoldsAPodsOrAWorkloadsRuns(t *testing.T) {
	w := newWorld(t)
	a, b := w.pod(), w.pod()
	onA, onB := a.start("on-a"), b.start("on-b")
	w.Expect(a.start("r").park(0)).To(MatchError(agentdrain.ErrParked))
	w.Expect(w.admin(http.MethodPost, "stop", "")).To(refusal(http.StatusBadRequest, "either"))
	w.Expect(w.admin(http.MethodPost, "stop?pod="+a.UID, "")).To(ok(`{"runs":1}`))
	w.Expect(onA.checkpoint("1")).To(MatchError(agentdrain.ErrFenced))
	w.Expect(onB.checkpoint("1")).To(Succeed())
	w.Expect(w.admin(http.MethodPost, "stop?all", "")).To(ok(`{"runs":2}`))
	w.Eventually(onB.stopped).Should(MatchError(agentdrain.ErrFenced))
	w.Expect(w.View().Held.Runs).To(And(HaveLen(3), HaveEach(HaveField("Cause", run.CauseStopped))))

	w.Expect(w.admin(http.MethodPost, "retry?all&cause=Stopped", "")).To(ok(`{"runs":3}`))
	w.Expect(w.View().Runs).To(And(HaveKeyWithValue(run.Running, 2), HaveKeyWithValue(run.Parked, 1)))
}

func TestAPollerGetsASlotOnlyWithRoomAndNoneWhileDraining(t *testing.T) {
	w := newWorld(t, func(p *run.Policy) { p.MaxPerPod = 2 })
	a := w.servingPod()
	w.Expect(a.agent.AwaitSlots(w.ctx)).To(Equal(2))
	poll := func() error { _, err := a.agent.AwaitSlots(w.ctx); return err }
	a.submit("1")
	a.submit("2")
	waiting := async(poll)
	w.Consistently(waiting).ShouldNot(Receive())
	a.next().succeed("")
	w.Eventually(waiting).Should(Receive(Succeed()))
	a.submit("3")
	waiting = async(poll)
	a.Drain()
	w.Eventually(waiting).Should(Receive(MatchError(agentdrain.ErrRefused)))
	a.submit("received just before the drain")
}

func TestListsAreFilteredAndPaged(t *testing.T) {
	w := newWorld(t)
	for i := range 7 {
		w.Expect(w.admin(http.MethodPost, fmt.Sprintf("submit?run=%d&handler=work&key=k%d", i, i%2), "").Status).To(Equal(http.StatusCreated))
	}
	w.admin(http.MethodPost, "cancel?run=4", "")
	list := func(query string) (ids []string) {
		for page := (runsapi.Page{Continue: "0"}); page.Continue != ""; {
			reply := w.admin(http.MethodGet, "list?limit=2&continue="+page.Continue+query, "")
			page = runsapi.Page{}
			w.Expect(json.Unmarshal([]byte(reply.Body), &page)).To(Succeed())
			for _, info := range page.Runs {
				ids = append(ids, info.ID)
			}
		}
		return ids
	}
	w.Expect(list("")).To(HaveExactElements("6", "5", "4", "3", "2", "1", "0"))
	w.Expect(list("&key=k0&state=Pending")).To(HaveExactElements("6", "2", "0"))
	w.Expect(list("&state=Cancelled&state=Held")).To(HaveExactElements("4"))
	w.Expect(w.admin(http.MethodGet, "list?state=done", "")).To(refusal(http.StatusBadRequest, "Succeeded"))
}
