package sqlite

import (
	"context"
	"database/sql"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
)

// Exclusively runs one transaction beside a ledger that may be serving, whose writes wait for it.
func (d *Database) Exclusively(ctx context.Context, do func(*sql.Tx) error) error {
	db, err := connect(d.path, "synchronous(FULL)")
	if err != nil {
		return err
	}
	defer db.Close()
	// Any write takes the file's lock.
	return store.Transact(ctx, db, `DELETE FROM ledger WHERE false`, do)
}
