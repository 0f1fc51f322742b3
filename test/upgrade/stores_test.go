package upgrade_test

import (
	"cmp"
	"io"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/ledger/store/archive"
	"github.com/agentdrain/agentdrain/internal/ledger/store/postgres"
	"github.com/agentdrain/agentdrain/internal/ledger/store/sqlite"
	"github.com/agentdrain/agentdrain/test/testbed"
)

const (
	onSQLite   = "SQLite"
	onPostgres = "Postgres"
)

// database is a SQLite file in dir, unless it has a connection string.
type database struct{ dir, postgres string }

func newDatabase(t *testing.T, kind string) database {
	d := database{dir: t.TempDir()}
	if kind == onPostgres {
		d.postgres = testbed.StartPostgres(t).NewDatabase(t)
	}
	return d
}

func (d database) location() string { return cmp.Or(d.postgres, filepath.Join(d.dir, "ledger.db")) }

func (d database) open() (store.Database, error) {
	if d.postgres != "" {
		return postgres.Open(d.location())
	}
	return sqlite.Open(d.location())
}

func (w *world) restore(backup io.Reader) {
	database, err := w.database.open()
	w.Expect(err).NotTo(HaveOccurred())
	defer database.Close()
	w.Expect(archive.Restore(w.t.Context(), backup, database.(archive.Database))).Error().NotTo(HaveOccurred())
}
