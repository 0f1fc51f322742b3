package sqlite

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/test/storecontract"
)

func TestContract(t *testing.T) {
	storecontract.Run(t, func(t *testing.T) storecontract.Opener {
		path := filepath.Join(t.TempDir(), "a dir?#%", "ledger.db")
		return func() (store.Database, error) { return Open(path) }
	})
}

func TestEveryCommitIsSynced(t *testing.T) {
	g := NewWithT(t)
	database, err := Open(filepath.Join(t.TempDir(), "ledger.db"))
	g.Expect(err).NotTo(HaveOccurred())
	defer database.Close()
	locked, err := database.Lock(t.Context(), store.Candidate{})
	g.Expect(err).NotTo(HaveOccurred())
	defer locked.Close()
	const full = "2"
	for pragma, want := range map[string]string{"synchronous": full, "journal_mode": "wal"} {
		var got string
		g.Expect(locked.(*writer).conn.QueryRowContext(t.Context(), "PRAGMA "+pragma).Scan(&got)).To(Succeed())
		g.Expect(got).To(Equal(want))
	}
}
