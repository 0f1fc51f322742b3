package store

import (
	"context"
	"database/sql"
	"errors"
)

// Transact runs a transaction outside any term, after a statement that takes its locks, if it needs one.
func Transact(ctx context.Context, db *sql.DB, lock string, do func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if lock != "" {
		if _, err := tx.ExecContext(ctx, lock); err != nil {
			return err
		}
	}
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Depose ends the present term when tx commits. Its ledger then loads its state again.
func Depose(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `UPDATE ledger SET term = term + 1`)
	return err
}

// Check tells a ledger that it is deposed, even if it has nothing to write.
func (t *Term) Check(ctx context.Context) error {
	if number, err := t.current(ctx); err != nil || number == t.number {
		return err
	}
	return errors.New("its term was ended by another ledger, a restore or a move")
}
