package sqlite

import (
	"context"
	"database/sql"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
)

// Exclusively runs one transaction beside a ledger that may be serving, whose writes wait for it.
func (d *Database) Exclusively(ctx context.Context, do func(*sql.Tx) error) error {
	// Any write takes the file's lock.
	return d.transact(ctx, `DELETE FROM ledger WHERE false`, do)
}

// Beside implements store.Identifiable.
func (d *Database) Beside(ctx context.Context, do func(*sql.Tx) error) error {
	return d.transact(ctx, "", do)
}

// HasTable implements store.Identifiable.
func (d *Database) HasTable(ctx context.Context, name string) (has bool, err error) {
	err = d.reader.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = $1)`, name).Scan(&has)
	return has, err
}

func (d *Database) transact(ctx context.Context, lock string, do func(*sql.Tx) error) error {
	db, err := connect(d.path, "synchronous(FULL)")
	if err != nil {
		return err
	}
	defer db.Close()
	return store.Transact(ctx, db, lock, do)
}
