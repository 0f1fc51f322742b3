package system_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

func TestAControllerLeavesALedgerThatWasDeposed(t *testing.T) {
	p := newPair(t)
	declare := func() error {
		_, err := p.active.Client.Declare(t.Context(), run.Declaration{Ref: run.Ref{Namespace: "test", Name: "other"}, Deleted: true})
		return err
	}
	p.Expect(declare()).To(Succeed())
	p.activeLine.Freeze()
	p.Eventually(p.ledger.Server.Active).Should(BeTrue())
	p.activeLine.Thaw()
	p.Eventually(p.active.Server.Active).Should(BeFalse())
	p.Eventually(declare).Should(Succeed())
}
