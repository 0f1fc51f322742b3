package archive

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/ledger/store/postgres"
	"github.com/agentdrain/agentdrain/internal/ledger/store/sqlite"
	"github.com/agentdrain/agentdrain/test/testbed"
)

type sqliteFile struct {
	*sqlite.Database
	path string
}

func newSQLite(t *testing.T) Database {
	path := filepath.Join(t.TempDir(), "ledger.db")
	database, err := sqlite.Open(path)
	testbed.Must(t, err)
	t.Cleanup(func() { _ = database.Close() })
	return sqliteFile{database, path}
}

func postgresMaker(t *testing.T) func(*testing.T) Database {
	server := testbed.StartPostgres(t)
	return func(t *testing.T) Database {
		database, err := postgres.Open(server.NewDatabase(t))
		testbed.Must(t, err)
		t.Cleanup(func() { _ = database.Close() })
		return database
	}
}

func onBothStores(t *testing.T, check func(*testing.T, func(*testing.T) Database)) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) { check(t, newSQLite) })
	t.Run("Postgres", func(t *testing.T) { check(t, postgresMaker(t)) })
}

func begin(t *testing.T, database Database) *store.Term {
	term, err := store.Begin(t.Context(), database, store.Candidate{})
	testbed.Must(t, err)
	t.Cleanup(func() { _ = term.End() })
	return term
}

func backup(t *testing.T, database Database) []byte {
	var file bytes.Buffer
	_, err := Backup(t.Context(), database, &file)
	testbed.Must(t, err)
	return file.Bytes()
}

// rowsOf is a store's contents: its backup, less the first and last lines.
func rowsOf(t *testing.T, database Database) []string {
	lines := strings.Split(strings.TrimSpace(string(backup(t, database))), "\n")
	return lines[1 : len(lines)-1]
}

func declare(t *testing.T, term *store.Term) error {
	var batch store.Batch
	batch.Save(1, &state.Meta{NamespaceUID: "declared"}, state.Changes{Meta: true})
	return term.Commit(t.Context(), &batch)
}

func TestARestoreIsWholeOrNothing(t *testing.T) {
	onBothStores(t, func(t *testing.T, create func(*testing.T) Database) {
		g, database, good := NewWithT(t), create(t), string(fixture(t, schema))
		serving := begin(t, database)
		g.Expect(declare(t, serving)).To(Succeed())
		restore := func(file string) error {
			_, _, err := Restore(t.Context(), strings.NewReader(file), database)
			return err
		}
		before := rowsOf(t, database)
		for _, bad := range [][2]string{
			{"", "not an uncompressed agentdrain backup"},
			{"\x1f\x8b\x08", "not an uncompressed agentdrain backup"},
			{good[:len(good)/2], "damaged or cut short"},
			{strings.Split(good, endPrefix)[0], "last line is missing"},
			{good + good, "more follows"},
			{strings.Replace(good, `"Handler"`, `"Handled"`, 1), "checksum does not match"},
			{strings.Replace(good, `"table":"events"`, `"table":"ledger"`, 1), "no table"},
			{strings.Replace(good, `"agentdrainBackup":`, `"agentdrainBackup":9`, 1), "newer release"},
			{strings.Replace(good, `"schema":`, `"schema":9`, 1), "newer release"},
		} {
			g.Expect(restore(bad[0])).To(MatchError(ContainSubstring(bad[1])))
			g.Expect(rowsOf(t, database)).To(Equal(before))
			g.Expect(serving.Check(t.Context())).To(Succeed())
		}

		g.Expect(restore("\uFEFF" + strings.ReplaceAll(good, "\n", "\r\n"))).To(Succeed())
		g.Expect(serving.Check(t.Context())).NotTo(Succeed())
		g.Expect(declare(t, serving)).NotTo(Succeed())
		g.Expect(serving.Run(t.Context(), store.Key{Workload: 1, Run: "ID"})).To(BeNil(), "the deposed ledger saw another workload's run")
		expectParts(t, serving, 2)

		after := rowsOf(t, database)
		g.Expect(restore(good)).To(MatchError(ErrNotEmpty))
		g.Expect(rowsOf(t, database)).To(Equal(after))
	})
}

// interrupter is an output that acts when it is first written to.
type interrupter struct {
	bytes.Buffer
	act func()
}

func (i *interrupter) Write(data []byte) (int, error) {
	if i.Len() == 0 {
		i.act()
	}
	return i.Buffer.Write(data)
}

func TestABackupIsOfOneMomentAndHoldsUpNoWrite(t *testing.T) {
	onBothStores(t, func(t *testing.T, create func(*testing.T) Database) {
		g, database := NewWithT(t), create(t)
		plant(t, database, schema)
		term := begin(t, database)
		var large, purge store.Batch
		large.Save(2, &state.Meta{NamespaceUID: strings.Repeat("fills the buffer ", 10_000)}, state.Changes{Meta: true})
		g.Expect(term.Commit(t.Context(), &large)).To(Succeed())
		before := len(rowsOf(t, database))

		purge.DeleteRun(store.Key{Workload: 1, Run: "ID"})
		file := &interrupter{act: func() { g.Expect(term.Commit(t.Context(), &purge)).To(Succeed()) }}
		g.Expect(Backup(t.Context(), database, file)).To(Equal(2))
		g.Expect(strings.Count(file.String(), "\n")).To(Equal(before + 2))
		g.Expect(len(rowsOf(t, database))).To(BeNumerically("<", before))
	})
}

// lostCommit is a database that goes away just before it commits.
type lostCommit struct{ Database }

func (d lostCommit) Exclusively(ctx context.Context, do func(*sql.Tx) error) error {
	return d.Database.Exclusively(ctx, func(tx *sql.Tx) error { return errors.Join(do(tx), sql.ErrConnDone) })
}

func TestAMoveThatFailsLeavesAtMostOneStoreInService(t *testing.T) {
	t.Parallel()
	g, create, from := NewWithT(t), postgresMaker(t), newSQLite(t).(sqliteFile)
	plant(t, from, schema)
	serving, to, taken := begin(t, from), create(t), create(t)
	g.Expect(Restore(t.Context(), bytes.NewReader(fixture(t, schema)), taken)).Error().NotTo(HaveOccurred())

	g.Expect(Move(t.Context(), from.Database, taken)).Error().To(MatchError(ErrNotEmpty))
	g.Expect(declare(t, serving)).To(Succeed())

	g.Expect(Move(t.Context(), from.Database, lostCommit{to})).Error().To(MatchError(ContainSubstring("repeat the move")))
	g.Expect(declare(t, serving)).To(MatchError(ContainSubstring("moved to Postgres")))
	g.Expect(rowsOf(t, to)).To(BeEmpty())

	g.Expect(Move(t.Context(), from.Database, to)).To(Equal(2))
	g.Expect(rowsOf(t, to)).To(ConsistOf(rowsOf(t, from)))
	g.Expect(serving.End()).To(Succeed())
	g.Expect(store.Begin(t.Context(), from, store.Candidate{})).Error().To(MatchError(ContainSubstring("moved to Postgres")))
	g.Expect(Move(t.Context(), from.Database, create(t))).Error().To(MatchError(ContainSubstring("moved already")))
}
