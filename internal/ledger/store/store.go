// Package store keeps the ledger's state in a SQL database. The statements are
// written once, here; a Database supplies the schema, the writer's lock and the
// fastest way that it has to run a transaction.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/pressly/goose/v3"
)

// Database is one kind of SQL database.
type Database interface {
	// Lock waits until this process is the only writer, and brings the schema up to date.
	Lock(ctx context.Context, candidate Candidate) (Writer, error)
	// Reader sees every transaction that has been committed.
	Reader() *sql.DB
	Close() error
}

// Writer holds the writer's lock until it is closed.
type Writer interface {
	// Commit runs the statements as one transaction, and returns once that is on disk.
	Commit(ctx context.Context, statements []Statement) error
	// Ask answers queries from what has been committed, as quickly as it can. Only the goroutine that commits may
	// call it.
	Ask(ctx context.Context, queries ...Query) error
	// Lost is closed if the lock passes to another, or may have.
	Lost() <-chan struct{}
	Close() error
}

// Candidate is a ledger that waits for the writer's lock. Its zero value forwards to nobody.
type Candidate struct {
	// Address is shown to the others while this one holds the lock.
	Address string
	// Follow is given the holder's Address while another holds it, and "" when none does.
	Follow func(address string)
}

// StandBy is for a Database to say who holds the lock.
func (c Candidate) StandBy(holder string) {
	// The lock of this pod's last process may have yet to expire.
	if holder == c.Address {
		holder = ""
	}
	if c.Follow != nil {
		c.Follow(holder)
	}
}

// Statement is SQL with $n parameters, which every Database understands.
type Statement struct {
	SQL  string
	Args []any
	// Bytes is about how much it writes of a payload. Bulk says that the payload is a large one.
	Bytes int
	Bulk  bool
}

// Query is a Statement that yields one value, which is scanned Into a pointer.
type Query struct {
	Statement
	Into any
}

// ErrNewerSchema says that the data belongs to a later release.
var ErrNewerSchema = errors.New("the ledger's data was written by a newer release of agentdrain")

// Migrate applies the migrations that db lacks, and refuses a schema from the future.
func Migrate(ctx context.Context, dialect goose.Dialect, db *sql.DB, migrations fs.FS) error {
	provider, err := goose.NewProvider(dialect, db, migrations)
	if err != nil {
		return err
	}
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("reading the schema's version: %w", err)
	}
	if current > known {
		return fmt.Errorf("%w: its schema is version %d, and this release knows up to %d; run the newer release, or restore a backup",
			ErrNewerSchema, current, known)
	}
	_, err = provider.Up(ctx)
	return err
}

// Store reads what has been committed. It is safe for concurrent use.
type Store struct{ db *sql.DB }

// Term is one ledger's time as the writer. Once another has begun, it can commit nothing.
type Term struct {
	Store
	writer   Writer
	number   int64
	quickest time.Duration
}

// Begin waits for the writer's lock, and fences every earlier term.
func Begin(ctx context.Context, database Database, candidate Candidate) (*Term, error) {
	writer, err := database.Lock(ctx, candidate)
	if err != nil {
		return nil, err
	}
	t := &Term{Store: Store{database.Reader()}, writer: writer}
	t.number, err = t.current(ctx)
	if err == nil {
		err = writer.Commit(ctx, []Statement{{SQL: advanceTerm, Args: []any{t.number, t.number + 1}}})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("beginning a term: %w", err), writer.Close())
	}
	t.number++
	return t, nil
}

func (t *Term) current(ctx context.Context) (number int64, err error) {
	err = t.writer.Ask(ctx, Query{Statement{SQL: `SELECT term FROM ledger`}, &number})
	return number, err
}

// A CASE with no match yields NULL, which the column refuses. So a stale term here, or a stale
// epoch in updateRun, fails the whole transaction inside the database, with no round trip.
const advanceTerm = `UPDATE ledger SET term = CASE WHEN term = $1 THEN CAST($2 AS BIGINT) END`

// Commit writes a batch, whole or not at all.
func (t *Term) Commit(ctx context.Context, batch *Batch) error {
	if batch.err != nil || len(batch.statements) == 0 {
		return batch.err
	}
	began := time.Now()
	err := t.writer.Commit(ctx, append(batch.statements, Statement{SQL: advanceTerm, Args: []any{t.number, t.number}}))
	if took := time.Since(began); t.quickest == 0 || took < t.quickest {
		t.quickest = took
	}
	return err
}

// QuickestCommit estimates what the disk and the network add to every commit. Only the goroutine that commits may
// call it.
func (t *Term) QuickestCommit() time.Duration { return t.quickest }

// Lost is closed if the writer's lock is.
func (t *Term) Lost() <-chan struct{} { return t.writer.Lost() }

// End releases the writer's lock.
func (t *Term) End() error { return t.writer.Close() }

// each calls scan for every row of a query.
func (s Store) each(ctx context.Context, query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := s.db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// row scans a query's row, and leaves the destinations alone if there is none.
func (s Store) row(ctx context.Context, query string, args []any, into ...any) error {
	return s.each(ctx, query, args, func(rows *sql.Rows) error { return rows.Scan(into...) })
}
