package stack

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/agentdrain/agentdrain/test/testbed"
)

// Store makes databases of one kind.
type Store struct {
	Name string
	// postgres is the server's address.
	postgres string
}

// OpenStores takes names with commas between them, and starts a server for Postgres.
func OpenStores(s *Scope, names string) (stores []Store) {
	for name := range strings.SplitSeq(names, ",") {
		store := Store{Name: name}
		if name == "postgres" {
			store.postgres = reach(s, testbed.StartPostgres(s, "min_wal_size=1GB").Line.Target())
			store.fillLog(s)
		} else if name != "sqlite" {
			s.Fatalf("there is no store %q; choose from sqlite,postgres", name)
		}
		stores = append(stores, store)
	}
	return stores
}

// fillLog makes the log's files, which a server that has been in use has and recycles. A new one
// stalls every commit while it makes each.
func (st Store) fillLog(s *Scope) {
	const files = 64
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, st.url("postgres"))
	s.Must(err)
	defer conn.Close(ctx)
	for _, sql := range append(slices.Repeat([]string{"SELECT txid_current()", "SELECT pg_switch_wal()"}, files), "CHECKPOINT") {
		_, err := conn.Exec(ctx, sql)
		s.Must(err)
	}
}

func (st Store) url(database string) string {
	return "postgres://postgres@" + st.postgres + "/" + database + "?sslmode=disable"
}

// NewDatabase returns a SQLite file's path or a Postgres URL. The database goes with the scope,
// so that no later sample pays for its vacuum.
func (st Store) NewDatabase(ctx context.Context, s *Scope) string {
	if st.postgres == "" {
		return filepath.Join(s.TempDir(), "ledger.db")
	}
	name := fmt.Sprint("sample", time.Now().UnixNano())
	conn, err := pgx.Connect(ctx, st.url("postgres"))
	s.Must(err)
	s.Cleanup(func() {
		ctx := context.WithoutCancel(ctx)
		_, _ = conn.Exec(ctx, "DROP DATABASE "+name+" WITH (FORCE)")
		_ = conn.Close(ctx)
	})
	_, err = conn.Exec(ctx, "CREATE DATABASE "+name)
	s.Must(err)
	return st.url(name)
}
