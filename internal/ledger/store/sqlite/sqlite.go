// Package sqlite is the ledger's default database: one file, in write-ahead mode,
// synced at every commit.
package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // The driver.

	"github.com/agentdrain/agentdrain/internal/ledger/store"
)

//go:embed migrations/*.sql
var embedded embed.FS

const (
	readers       = 5
	lockRetry     = 50 * time.Millisecond
	backfillAfter = 1 << 20
)

// Database is a SQLite file.
type Database struct {
	path   string
	reader *sql.DB
}

// Open prepares the database at path, creating its directory. The file is made by the first Lock.
func Open(path string) (*Database, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	reader, err := connect(path, "query_only(true)")
	if err != nil {
		return nil, err
	}
	reader.SetMaxOpenConns(readers)
	reader.SetMaxIdleConns(readers)
	return &Database{path: path, reader: reader}, nil
}

func connect(path string, pragmas ...string) (*sql.DB, error) {
	// The container has no writable directory for temporary files.
	query := url.Values{"_pragma": append(pragmas, "busy_timeout(10000)", "temp_store(MEMORY)")}
	return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}).String())
}

// Reader implements store.Database.
func (d *Database) Reader() *sql.DB { return d.reader }

// Close implements store.Database.
func (d *Database) Close() error { return d.reader.Close() }

// Lock implements store.Database. An evicted ledger's replacement may mount the volume
// while it still runs, and waits here.
func (d *Database) Lock(ctx context.Context, _ store.Candidate) (store.Writer, error) {
	return d.lock(ctx, ctx)
}

// Check reports a file that is not a ledger's, or that another process keeps for longer than patience.
func (d *Database) Check(ctx context.Context, patience time.Duration) error {
	patient, cancel := context.WithTimeoutCause(ctx, patience, errors.New("another process is using it"))
	defer cancel()
	w, err := d.lock(ctx, patient)
	if err != nil {
		return err
	}
	return w.Close()
}

func (d *Database) lock(ctx, waiting context.Context) (store.Writer, error) {
	w := &writer{lock: flock.New(d.path + ".lock"), prepared: map[string]*sql.Stmt{}}
	if _, err := w.lock.TryLockContext(waiting, lockRetry); err != nil {
		return nil, fmt.Errorf("locking %s: %w", d.path, cmp.Or(context.Cause(waiting), err))
	}
	if err := w.open(ctx, d.path); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", d.path, err), w.Close())
	}
	return w, nil
}

type writer struct {
	lock     *flock.Flock
	db       *sql.DB
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
	// bulk is how much of large payloads the log may hold.
	bulk int
}

func (w *writer) open(ctx context.Context, path string) (err error) {
	w.db, err = connect(path, "journal_mode(WAL)", "synchronous(FULL)",
		"cache_size(-32768)", "wal_autocheckpoint(4096)", "journal_size_limit(67108864)")
	if err != nil {
		return err
	}
	migrations, err := fs.Sub(embedded, "migrations")
	if err != nil {
		return err
	}
	if err := store.Migrate(ctx, goose.DialectSQLite3, w.db, migrations); err != nil {
		return err
	}
	w.conn, err = w.db.Conn(ctx)
	return err
}

func (w *writer) Commit(ctx context.Context, statements []store.Statement) (err error) {
	// The driver starts a goroutine for each statement whose context can end.
	ctx = context.WithoutCancel(ctx)
	w.backfillBefore(ctx, statements)
	if err := w.exec(ctx, "BEGIN IMMEDIATE"); err != nil {
		return err
	}
	for _, statement := range statements {
		if err = w.exec(ctx, statement.SQL, statement.Args...); err != nil {
			break
		}
	}
	if err == nil {
		err = w.exec(ctx, "COMMIT")
	}
	if err != nil {
		// After some errors SQLite has rolled back already, and says so.
		_ = w.exec(ctx, "ROLLBACK")
	}
	return err
}

// backfillBefore copies the write-ahead log into the database a little at a time while large payloads are written.
// SQLite itself waits until the log is full. That suits small writes, which share pages, but with large ones it
// stalls every commit for tens of milliseconds.
func (w *writer) backfillBefore(ctx context.Context, statements []store.Statement) {
	before := w.bulk
	for _, statement := range statements {
		if statement.Bulk {
			w.bulk += statement.Bytes
		}
	}
	if w.bulk > before && before >= backfillAfter {
		// If this fails, SQLite's own checkpoint does the work later.
		_ = w.exec(ctx, "PRAGMA wal_checkpoint(PASSIVE)")
		w.bulk -= before
	}
}

// Ask uses the writer's connection. Each commit empties the page cache of the other connections, but not of this
// one.
func (w *writer) Ask(ctx context.Context, queries ...store.Query) error {
	ctx = context.WithoutCancel(ctx)
	for _, query := range queries {
		statement, err := w.prepare(ctx, query.SQL) //nolint:sqlclosecheck // Close does.
		if err == nil {
			err = statement.QueryRowContext(ctx, query.Args...).Scan(query.Into)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) exec(ctx context.Context, query string, args ...any) error {
	statement, err := w.prepare(ctx, query) //nolint:sqlclosecheck // Close does.
	if err == nil {
		_, err = statement.ExecContext(ctx, args...)
	}
	return err
}

func (w *writer) prepare(ctx context.Context, query string) (statement *sql.Stmt, err error) {
	if statement = w.prepared[query]; statement == nil {
		if statement, err = w.conn.PrepareContext(ctx, query); err == nil {
			w.prepared[query] = statement
		}
	}
	return statement, err
}

// Lost never yields: the kernel takes the lock only from a process that has died.
func (*writer) Lost() <-chan struct{} { return nil }

func (w *writer) Close() (err error) {
	for _, statement := range w.prepared {
		err = errors.Join(err, statement.Close())
	}
	if w.conn != nil {
		err = errors.Join(err, w.conn.Close())
	}
	if w.db != nil {
		err = errors.Join(err, w.db.Close())
	}
	return errors.Join(err, w.lock.Close())
}
