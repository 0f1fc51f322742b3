package main

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/ledger/binding"
	"github.com/agentdrain/agentdrain/test/testbed"
)

func TestTheCommandsTakeDataFromABackupThroughSQLiteToPostgres(t *testing.T) {
	g, dataDir, connection := NewWithT(t), t.TempDir(), testbed.StartPostgres(t).NewDatabase(t)
	var out strings.Builder
	ledger := func(command, in string) (string, error) {
		return maintain(t.Context(), strings.Fields(command), dataDir, strings.NewReader(in), &out)
	}
	refusal := func(command, in string) error {
		_, err := ledger(command, in)
		return err
	}
	file, err := os.ReadFile("../../internal/ledger/store/archive/testdata/schema-1.jsonl")
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(refusal("backup file", "")).To(MatchError(ContainSubstring("no command")))
	g.Expect(refusal("backup", "")).To(MatchError(ContainSubstring("no ledger's data")))
	g.Expect(ledger("restore", string(file))).To(HavePrefix("Restored 2 runs, of which 1 are Held."))
	g.Expect(refusal("move", "")).To(MatchError(ContainSubstring("connection string")))
	g.Expect(ledger("move", connection+"\n")).To(HavePrefix("Moved 2 runs."))
	g.Expect(out.String()).To(BeEmpty())

	t.Setenv(binding.PostgresEnv, connection)
	g.Expect(refusal("move", connection)).To(MatchError(ContainSubstring("on Postgres already")))
	g.Expect(ledger("backup", "")).To(Equal("Backed up 2 runs."))
	g.Expect(out.String()).To(ContainSubstring(`"run":"ended"`))
}
