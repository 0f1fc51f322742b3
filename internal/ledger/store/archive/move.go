package archive

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/ledger/store/sqlite"
)

const (
	// Every transaction of a ledger updates its term, so this refuses them all, for good.
	retire = `CREATE TRIGGER retired BEFORE UPDATE ON ledger BEGIN
		SELECT RAISE(ABORT, 'the data of this ledger has been moved to Postgres; set AGENTDRAIN_POSTGRES'); END`
	markArrived = `CREATE TABLE arrived (unused INTEGER)`
	hasArrived  = `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'arrived')`
)

// Move copies everything to a store that has no run, and retires the source. The source takes no
// write during the copy, and is retired before the target commits: a crash between the two leaves
// neither in service, never both, and Move can then be repeated.
func Move(ctx context.Context, from *sqlite.Database, to Database) (runs int, err error) {
	if err := checkSchema(ctx, from.Reader()); err != nil {
		return 0, err
	}
	retired := false
	err = fill(ctx, to, func(l *loader) error {
		err := from.Exclusively(ctx, func(tx *sql.Tx) (err error) {
			if err := beginMove(ctx, tx); err != nil {
				return err
			}
			if runs, err = scan(ctx, tx, func(r *row) error { return l.add(ctx, r) }); err != nil {
				return err
			}
			return l.flush(ctx)
		})
		retired = err == nil
		return err
	})
	if err != nil && retired {
		return 0, fmt.Errorf("SQLite is retired, and Postgres did not confirm the copy; repeat the move: %w", err)
	} else if err != nil {
		return 0, err
	}
	err = from.Exclusively(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, markArrived)
		return err
	})
	if err != nil {
		return runs, fmt.Errorf("the move is complete and must not be repeated, but SQLite could not note that: %w", err)
	}
	return runs, nil
}

func beginMove(ctx context.Context, tx *sql.Tx) error {
	var arrived bool
	if err := tx.QueryRowContext(ctx, hasArrived).Scan(&arrived); err != nil {
		return err
	}
	if arrived {
		return errors.New("this data has been moved already, and may be out of date; to use it again, back it up and restore that")
	}
	if _, err := tx.ExecContext(ctx, `DROP TRIGGER IF EXISTS retired`); err != nil {
		return err
	}
	if err := store.Depose(ctx, tx); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, retire)
	return err
}
