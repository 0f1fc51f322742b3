// Package archive copies a ledger's data: to a backup, back from one, and from SQLite to Postgres.
//
// All three work beside a ledger that is serving. A restore or a move is one transaction that also
// ends that ledger's term, so it can commit nothing until it has loaded the store again.
package archive

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

// Database is a store that can be written from outside a ledger.
type Database interface {
	store.Database
	store.Identifiable
	// Exclusively runs one durable transaction, while nobody else can write.
	Exclusively(ctx context.Context, do func(*sql.Tx) error) error
}

// ErrNotEmpty says that a restore or a move would overwrite runs.
var ErrNotEmpty = errors.New("the target store is not empty")

// Backup writes one consistent snapshot, and returns the number of its runs.
func Backup(ctx context.Context, from store.Database, to io.Writer) (runs int, err error) {
	tx, err := from.Reader().BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return 0, err
	}
	defer func() { _ = tx.Rollback() }()
	if err := checkSchema(ctx, tx); err != nil {
		return 0, err
	}
	err = encode(to, func(put func(*row) error) (err error) {
		runs, err = scan(ctx, tx, put)
		return err
	})
	return runs, err
}

// Restore reads a backup into a store that has no run, whole or not at all. The runs come back quarantined. Pods
// are left out, because the controller will declare those that exist.
func Restore(ctx context.Context, from io.Reader, to Database) (runs, held int, err error) {
	backup, err := newDecoder(from)
	if err != nil {
		return 0, 0, err
	}
	now := time.Now()
	err = fill(ctx, to, func(l *loader) error {
		return backup.each(func(r *row) error {
			switch r.Table {
			case "pods":
				return nil
			case "runs":
				if err := r.quarantine(now); err != nil {
					return err
				}
				runs++
				if r.State == string(run.Held) {
					held++
				}
			}
			return l.add(ctx, r)
		})
	})
	return runs, held, err
}

func (r *row) quarantine(now time.Time) (err error) {
	var record state.Run
	if json.Unmarshal(r.Record.RawMessage, &record) != nil {
		return fmt.Errorf("%w: the record of run %.64q cannot be read", ErrDamaged, r.Run)
	}
	record.Quarantine(now)
	r.Epoch, r.State = record.Epoch, string(record.State)
	r.Record.RawMessage, err = json.Marshal(&record)
	return err
}

// fill replaces the contents of a store that has no run. It may have workloads and pods, since
// the controller declares them to any ledger that is up.
func fill(ctx context.Context, to Database, load func(*loader) error) error {
	if err := ensureSchema(ctx, to); err != nil {
		return err
	}
	return to.Exclusively(ctx, func(tx *sql.Tx) error {
		l, runs := &loader{tx: tx}, 0
		err := tx.QueryRowContext(ctx, `SELECT (SELECT count(*) FROM runs), coalesce(max(id), 0) FROM workloads`).Scan(&runs, &l.shift)
		if err != nil {
			return err
		}
		if runs > 0 {
			return fmt.Errorf("%w: it holds %d runs; use a new store, or cancel and purge them", ErrNotEmpty, runs)
		}
		if err := store.Depose(ctx, tx); err != nil {
			return err
		}
		if err := store.MarkSuccessor(ctx, tx); err != nil {
			return err
		}
		for _, t := range tables {
			if _, err := tx.ExecContext(ctx, "DELETE FROM "+t.name); err != nil { //nolint:gosec // Our own names.
				return err
			}
		}
		if err := load(l); err != nil {
			return err
		}
		return l.flush(ctx)
	})
}

// ensureSchema takes the writer's lock only if it must migrate, since a serving ledger holds it.
func ensureSchema(ctx context.Context, database store.Database) error {
	if err := checkSchema(ctx, database.Reader()); err == nil || errors.Is(err, store.ErrNewerSchema) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	writer, err := database.Lock(ctx, store.Candidate{})
	if err != nil {
		return fmt.Errorf("creating the target's schema: %w", err)
	}
	return writer.Close()
}

type querier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func checkSchema(ctx context.Context, db querier) error {
	var version int
	switch err := db.QueryRowContext(ctx, `SELECT max(version_id) FROM goose_db_version`).Scan(&version); {
	case err != nil:
		return fmt.Errorf("found no ledger's data: %w", err)
	case version > schema:
		return fmt.Errorf("%w: its schema is version %d, and this release knows up to %d", store.ErrNewerSchema, version, schema)
	case version < schema:
		return fmt.Errorf("the schema is version %d; start this release's ledger first, which makes it %d", version, schema)
	}
	return nil
}
