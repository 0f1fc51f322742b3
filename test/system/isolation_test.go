package system_test

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/agentdrain/agentdrain/internal/ledger/controllerrpc"
	"github.com/agentdrain/agentdrain/internal/ledger/pki"
	"github.com/agentdrain/agentdrain/internal/ledger/podrpc"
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
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(w.ledger.CertPEM)
	conn, err := grpc.NewClient("passthrough:///"+w.ledger.Pods.Address(), grpc.WithTransportCredentials(credentials.NewTLS(pki.ClientTLS(roots))))
	w.Expect(err).NotTo(HaveOccurred())
	defer conn.Close()
	// Each token waits for the ledger's own answer, so a slow connection cannot pass for a refusal.
	for token, want := range map[string]codes.Code{
		"": codes.Unauthenticated, "nonsense": codes.Unauthenticated, testbed.Token("undeclared"): codes.PermissionDenied,
	} {
		ctx := metadata.AppendToOutgoingContext(w.ctx, podrpc.TokenKey, token)
		session, err := podrpc.NewLedgerClient(conn).Session(ctx, grpc.WaitForReady(true))
		w.Expect(err).NotTo(HaveOccurred())
		_, err = session.Recv()
		w.Expect(status.Code(err)).To(Equal(want), "the token %q got: %v", token, err)
	}
	w.Expect(controllerrpc.NewClient(w.ledger.Control.Address(), pki.ClientTLS(roots)).Declare(w.ctx, run.Declaration{})).
		Error().To(MatchError(ContainSubstring("403")))
}

func TestAFloodExpiresNoLeaseAndStarvesNoNeighbour(t *testing.T) {
	w := newWorld(t, shortLease)
	a, flooder := w.pod(), w.neighbour().pod()
	turn := a.start("r")
	const workers = 300
	ctx, stop := context.WithCancel(w.ctx)
	defer stop()
	var flood sync.WaitGroup
	var accepted atomic.Int64
	for worker := range workers {
		flood.Go(func() {
			for n, input := 0, noise(1<<(worker%18)); ctx.Err() == nil; n++ {
				_, err := flooder.agent.Submit(ctx, fmt.Sprint(worker, "-", n), "nobody", input)
				if err == nil {
					accepted.Add(1)
				}
			}
		})
	}
	// A flood that the ledger refused would prove nothing, so it lasts until enough of it has been stored.
	for end := time.Now().Add(2 * w.Lease()); time.Now().Before(end) || accepted.Load() < workers; {
		w.Expect(w.ctx.Err()).NotTo(HaveOccurred(), "the ledger accepted only %d submits", accepted.Load())
		w.Expect(turn.checkpoint("1")).To(Succeed())
	}
	stop()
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
