package postgres

import (
	"context"
	"database/sql"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
)

// Exclusively runs one transaction beside ledgers that may be serving, whose writes wait for it.
func (d *Database) Exclusively(ctx context.Context, do func(*sql.Tx) error) error {
	// The table leader is locked too, so that no ledger takes the lease meanwhile. A new holder would mistake this
	// transaction for a frozen ledger's, and end it.
	return store.Transact(ctx, d.reader, `DO $$ BEGIN
		LOCK TABLE leader, workloads, pods, drains, runs, payloads, chunks, events, threads, ledger IN EXCLUSIVE MODE;
		PERFORM set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
		END $$`, do)
}

// Beside implements store.Identifiable.
func (d *Database) Beside(ctx context.Context, do func(*sql.Tx) error) error {
	return store.Transact(ctx, d.reader, "", do)
}

// HasTable implements store.Identifiable.
func (d *Database) HasTable(ctx context.Context, name string) (has bool, err error) {
	err = d.reader.QueryRowContext(ctx, `SELECT to_regclass($1::text) IS NOT NULL`, name).Scan(&has)
	return has, err
}
