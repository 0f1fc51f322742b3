package system_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/ledger/store/postgres"
	"github.com/agentdrain/agentdrain/test/testbed"
)

// pair is a world with two ledgers on Postgres. Its pods reach the standby.
type pair struct {
	*world
	server *testbed.Postgres
	active *testbed.Ledger
	// activeLine stands between the active ledger and the database.
	activeLine *testbed.Relay
}

func newPair(t *testing.T) *pair {
	if sharedPostgres != nil {
		t.Skip("this is the same on either store")
	}
	t.Parallel()
	p := &pair{server: testbed.StartPostgres(t)}
	connection := p.server.NewDatabase(t)
	p.activeLine = testbed.NewRelay(t, p.server.Line.Address())
	p.active = testbed.StartLedger(t, testbed.LedgerOptions{Open: func() (store.Database, error) {
		return postgres.Open(strings.Replace(connection, p.server.Line.Address(), p.activeLine.Address(), 1))
	}})
	t.Cleanup(p.activeLine.Cut)
	options := p.active.LedgerOptions
	options.Open = func() (store.Database, error) { return postgres.Open(connection) }
	p.world = worldOn(t, testbed.StartLedger(t, options), shortLease)
	return p
}

func TestAStandbyForwardsAndTakesOverWithNoRunReassigned(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*pair){
		"stopped": func(p *pair) { p.active.Stop() },
		"cut off": func(p *pair) { p.activeLine.Freeze() },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t)
			a, _ := p.pod(), p.pod()
			turn := a.start("r")
			p.Expect(turn.checkpoint("1")).To(Succeed())
			p.Expect(p.admin(http.MethodGet, "show?run=r", "")).To(ok("Running"))
			p.Expect(p.ledger.Server.Active()).To(BeFalse())

			lose(p)
			p.Expect(turn.checkpoint("2")).To(Succeed())
			p.Expect(p.ledger.Server.Active()).To(BeTrue())
			p.Expect(turn.checkpoint("3")).To(Succeed())

			// The deposed ledger's commit of "2" now reaches the database.
			p.activeLine.Thaw()
			p.Eventually(p.active.Server.Active).Should(BeFalse())
			p.Consistently(func() string { return a.raw(http.MethodGet, "/v1/runs/r/state", nil).Body }).Should(Equal("3"))
			p.Expect(a.info("r")).To(And(HaveField("Epoch", BeEquivalentTo(1)), HaveField("Checkpoints", BeEquivalentTo(3))))
		})
	}
}

// The outage outlasts a lease and the grace that follows it.
func TestADatabaseOutageReassignsNoRun(t *testing.T) {
	p := newPair(t)
	a, _ := p.pod(), p.pod()
	turn := a.start("r")
	p.server.Stop()
	written := async(func() error { return turn.checkpoint("1") })
	p.Consistently(written, time.Minute, time.Second).ShouldNot(Receive())
	p.Expect(a.Ready()).To(BeTrue())
	p.server.Start()
	p.Eventually(written).Should(Receive(Succeed()))
	p.Expect(a.info("r").Epoch).To(BeEquivalentTo(1))
}
