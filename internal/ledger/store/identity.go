package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"strings"
)

// Identifiable is a database that can be asked what it is without the writer's lock. A ledger
// must know that before it takes the lock, stands by for it or migrates anything.
type Identifiable interface {
	Reader() *sql.DB
	// HasTable reports whether a table exists.
	HasTable(ctx context.Context, name string) (bool, error)
	// Beside runs a small transaction outside any term. It works on a database with no schema.
	Beside(ctx context.Context, do func(*sql.Tx) error) error
}

// Identity tells one database from another. It is not in a backup: a restore or a move marks
// its target as the Successor instead, so that two copies of the data never have one ID.
type Identity struct {
	// ID is random, and never changes.
	ID string
	// Successor says that a restore or a move has filled the database since a ledger was last admitted to it.
	Successor bool
	// Used says that a ledger has been active on it, or that it has been filled.
	Used bool
	// Admitted says that the cluster has told the pod that asks to serve this database.
	Admitted bool
}

// Identify returns a database's identity as a ledger's pod sees it, and gives it one if it has none.
func Identify(ctx context.Context, database Identifiable, pod string) (identity Identity, err error) {
	identified, err := database.HasTable(ctx, "ledger_identity")
	if err == nil && !identified {
		err = database.Beside(ctx, func(tx *sql.Tx) error { return createIdentity(ctx, tx) })
	}
	if err != nil {
		return identity, fmt.Errorf("identifying the database: %w", err)
	}
	migrated, err := database.HasTable(ctx, "ledger")
	if err != nil {
		return identity, fmt.Errorf("identifying the database: %w", err)
	}
	used := "false"
	if migrated {
		used = "(SELECT term > 0 FROM ledger)"
	}
	// One statement reads them all, so that a restore cannot commit between two of them.
	query := `SELECT id, successor, ` + used + `, EXISTS (SELECT 1 FROM admitted_pods WHERE name = $1) FROM ledger_identity`
	err = database.Reader().QueryRowContext(ctx, query, pod).Scan(&identity.ID, &identity.Successor, &identity.Used, &identity.Admitted)
	if err != nil {
		return identity, fmt.Errorf("reading the database's identity: %w", err)
	}
	return identity, nil
}

// These tables cannot come from a migration, since only the holder of the writer's lock may migrate.
func createIdentity(ctx context.Context, tx *sql.Tx) error {
	return execAll(ctx, tx,
		Statement{SQL: `CREATE TABLE IF NOT EXISTS ledger_identity (one INTEGER PRIMARY KEY, id TEXT NOT NULL, successor BOOLEAN NOT NULL)`},
		Statement{SQL: `CREATE TABLE IF NOT EXISTS admitted_pods (name TEXT PRIMARY KEY)`},
		Statement{SQL: `INSERT INTO ledger_identity VALUES (1, $1, false) ON CONFLICT DO NOTHING`, Args: []any{strings.ToLower(rand.Text())}},
	)
}

// MarkSuccessor lets the database take the place of the cluster's last one, once tx commits.
func MarkSuccessor(ctx context.Context, tx *sql.Tx) error {
	if err := createIdentity(ctx, tx); err != nil {
		return err
	}
	return execAll(ctx, tx, Statement{SQL: `UPDATE ledger_identity SET successor = true`})
}

// Admit notes that the cluster has told a pod to serve this database.
func Admit(ctx context.Context, database Identifiable, pod string) error {
	return database.Beside(ctx, func(tx *sql.Tx) error {
		return execAll(ctx, tx,
			Statement{SQL: `UPDATE ledger_identity SET successor = false`},
			Statement{SQL: `INSERT INTO admitted_pods VALUES ($1) ON CONFLICT DO NOTHING`, Args: []any{pod}},
		)
	})
}

// Dismiss undoes Admit.
func Dismiss(ctx context.Context, database Identifiable, pod string) error {
	return database.Beside(ctx, func(tx *sql.Tx) error {
		return execAll(ctx, tx, Statement{SQL: `DELETE FROM admitted_pods WHERE name = $1`, Args: []any{pod}})
	})
}

func execAll(ctx context.Context, tx *sql.Tx, statements ...Statement) error {
	for _, statement := range statements {
		if _, err := tx.ExecContext(ctx, statement.SQL, statement.Args...); err != nil {
			return err
		}
	}
	return nil
}
