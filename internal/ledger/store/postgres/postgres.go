// Package postgres keeps the ledger's state in PostgreSQL, where several ledgers may stand by.
//
// It holds no session state, so it works behind a pooler in transaction mode.
package postgres

import (
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
)

//go:embed migrations/*.sql
var embedded embed.FS

const (
	readers        = 8
	connectTimeout = 3 * time.Second
	// commitTimeout ends a term whose commit waits on something that will never come.
	commitTimeout = 30 * time.Second

	ourTables = `SELECT to_regclass(name)::oid
		FROM unnest(ARRAY['ledger', 'workloads', 'pods', 'drains', 'runs', 'payloads', 'chunks', 'events', 'threads']) AS name`
)

// Database is a PostgreSQL database.
type Database struct {
	reader *sql.DB
	// writers has a connection each for commits, the lease and upkeep.
	writers *pgxpool.Pool
	holder  string
}

// Open parses a connection string. It connects only when it is used.
func Open(connection string) (*Database, error) {
	config, err := pgxpool.ParseConfig(connection)
	if err != nil || connection == "" {
		// The parser's own message may quote a password.
		return nil, errors.New("the Postgres connection string is neither a postgres:// URL nor key=value pairs that pgx accepts")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	config.MaxConns = 3
	writers, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, err
	}
	reader := stdlib.OpenDB(*config.ConnConfig)
	reader.SetMaxOpenConns(readers)
	reader.SetMaxIdleConns(readers)
	return &Database{reader: reader, writers: writers, holder: rand.Text()}, nil
}

// Reader implements store.Database.
func (d *Database) Reader() *sql.DB { return d.reader }

// Close implements store.Database.
func (d *Database) Close() error {
	d.writers.Close()
	return d.reader.Close()
}

// Lock implements store.Database.
func (d *Database) Lock(ctx context.Context, candidate store.Candidate) (store.Writer, error) {
	if err := d.checkServer(ctx); err != nil {
		return nil, err
	}
	if err := d.awaitLease(ctx, candidate); err != nil {
		return nil, err
	}
	w := d.holdLease()
	if err := d.prepare(ctx); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (d *Database) checkServer(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var fsync, encoding string
	err := d.writers.QueryRow(ctx, `SELECT current_setting('fsync'), current_setting('server_encoding')`).Scan(&fsync, &encoding)
	switch {
	case err != nil:
		return err
	case fsync != "on":
		return errors.New("the Postgres server has fsync off, so no checkpoint would be durable")
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return fmt.Errorf("the Postgres database has the encoding %s, and run IDs need UTF8", encoding)
	}
	return nil
}

func (d *Database) prepare(ctx context.Context) error {
	// A ledger that froze in mid-commit still holds its rows.
	_, err := d.writers.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_locks
		WHERE mode = 'RowExclusiveLock' AND pid <> pg_backend_pid()
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
		AND relation IN (`+ourTables+`)`)
	if err != nil {
		return fmt.Errorf("ending the last ledger's transactions: %w", err)
	}
	migrations, err := fs.Sub(embedded, "migrations")
	if err != nil {
		return err
	}
	return store.Migrate(ctx, goose.DialectPostgres, d.reader, migrations)
}

// Commit sends the statements as one pipeline, which the server runs as one transaction.
func (w *writer) Commit(ctx context.Context, statements []store.Statement) error {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	batch, written := &pgx.Batch{}, int64(0)
	batch.Queue(`SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`)
	for _, statement := range statements {
		batch.Queue(statement.SQL, statement.Args...)
		written += int64(statement.Bytes)
	}
	defer w.upkeep.wrote(written)
	return w.writers.SendBatch(ctx, batch).Close()
}

// Ask sends the queries as one pipeline.
func (w *writer) Ask(ctx context.Context, queries ...store.Query) error {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	batch := &pgx.Batch{}
	for _, query := range queries {
		batch.Queue(query.SQL, query.Args...).QueryRow(func(row pgx.Row) error { return row.Scan(query.Into) })
	}
	return w.writers.SendBatch(ctx, batch).Close()
}
