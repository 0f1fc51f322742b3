package system_test

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/http"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/ledger/controllerrpc"
	"github.com/agentdrain/agentdrain/internal/ledger/pki"
	"github.com/agentdrain/agentdrain/internal/run"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/testbed"
)

// neighbour is another workload on the same ledger.
func (w *world) neighbour() *world {
	other := *w
	other.Workload = w.ledger.NewWorkload(w.t, "neighbour")
	return &other
}

func TestAPodReachesOnlyItsOwnWorkloadsRuns(t *testing.T) {
	w := newWorld(t)
	a, stranger := w.pod(), w.neighbour().pod()
	turn := a.start("r")
	w.Expect(turn.checkpoint("1")).To(Succeed())
	for _, path := range []string{"", "/input", "/state", "/events", "/previous"} {
		w.Expect(stranger.raw(http.MethodGet, "/v1/runs/r"+path, nil).Status).To(Equal(http.StatusNotFound), path)
	}
	for _, verb := range []string{"signal?name=n", "cancel", "retry"} {
		w.Expect(stranger.post("/v1/runs/r/"+verb, "").Status).To(Equal(http.StatusNotFound), verb)
	}
	w.Expect(stranger.post("/v1/runs/r/succeed?epoch=1&seq=9", "")).To(refusal(http.StatusConflict, "fenced"))
	a.agent.Kill()
	w.Expect(w.admin(http.MethodPost, "submit?run=queued&handler=work", "").Status).To(Equal(http.StatusCreated))
	w.Expect(stranger.start("r").State).To(BeNil(), "the same ID is another run")
	a.restartAgent()
	w.Expect([]string{a.next().ID, a.next().ID}).To(ConsistOf("r", "queued"))
	w.Expect(stranger.turns).To(BeEmpty())
}

func TestOnlyADeclaredPodOrTheControllerGetsIn(t *testing.T) {
	w := newWorld(t)
	w.pod().start("r")
	_, config := w.DeclarePod()
	for _, token := range []string{"", "nonsense", testbed.Token("undeclared")} {
		intruder := testbed.StartSidecar(t, config, token)
		intruder.StartAgent((&pod{}).handlers())
		w.Consistently(intruder.Ready).Should(BeFalse())
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(w.ledger.CertPEM)
	w.Expect(controllerrpc.NewClient(w.ledger.Control.Address(), pki.ClientTLS(roots)).Declare(w.ctx, run.Declaration{})).
		Error().To(MatchError(ContainSubstring("403")))
}

func TestAFloodExpiresNoLeaseAndStarvesNoNeighbour(t *testing.T) {
	w := newWorld(t, shortLease)
	a, flooder := w.pod(), w.neighbour().pod()
	turn := a.start("r")
	ctx, stop := context.WithTimeout(w.ctx, 2*w.Lease())
	defer stop()
	var flood sync.WaitGroup
	for worker := range 300 {
		flood.Go(func() {
			for n, input := 0, noise(1<<(worker%18)); ctx.Err() == nil; n++ {
				_, _ = flooder.agent.Submit(ctx, fmt.Sprint(worker, "-", n), "nobody", input)
			}
		})
	}
	for ctx.Err() == nil {
		w.Expect(turn.checkpoint("1")).To(Succeed())
	}
	flood.Wait()
	w.Expect(a.View().Phase).To(Equal(run.Accepting))
	w.Expect(flooder.View().Phase).To(Equal(run.Accepting))
}

func TestANewNamespaceSeesTheOldRunsOnlyOnceTheyAreAdopted(t *testing.T) {
	w := newWorld(t)
	old := w.pod()
	old.start("ended").succeed("result")
	old.start("clash")
	turn := old.start("r", agentdrain.Key("chat"))
	old.submit("next", agentdrain.Key("chat"))
	w.emit(turn, "token")
	w.Expect(turn.Checkpoint(w.ctx, noise(100<<10))).To(Succeed())
	w.Expect(old.agent.Result(w.ctx, "ended")).To(BeEquivalentTo("result"))

	w.Declare(func(d *run.Declaration) { d.NamespaceUID, d.Pods = "second", nil })
	w.Eventually(turn.stopped).Should(MatchError(agentdrain.ErrFenced))
	w.ledger.Stop()
	w.ledger.Start()
	fresh := w.pod()
	w.Expect(fresh.agent.Describe(w.ctx, "r")).Error().To(MatchError(agentdrain.ErrNotFound))
	w.Expect(w.admin(http.MethodGet, "list", "")).To(ok(`{"runs":[]}`))
	fresh.start("clash")

	w.Expect(w.admin(http.MethodPost, "adopt", "")).To(ok(`{"runs":3,"skipped":1}`))
	turn = fresh.next()
	w.Expect(turn.State).To(HaveLen(100 << 10))
	w.expectEvent(fresh.follow(""), agentdrain.Data, "token")
	w.Expect(fresh.agent.Result(w.ctx, "ended")).To(BeEquivalentTo("result"))
	w.Expect(w.View().Runs).To(And(HaveKeyWithValue(run.Running, 2), HaveKeyWithValue(run.Pending, 1), HaveKeyWithValue(run.Succeeded, 1)))
	w.ledger.Stop()
	w.ledger.Start()
	turn.succeed("")
	w.Expect(fresh.next().ID).To(Equal("next"))
}
