package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/agentdrain/agentdrain/internal/ledger/binding"
	"github.com/agentdrain/agentdrain/internal/ledger/store/archive"
	"github.com/agentdrain/agentdrain/internal/ledger/store/postgres"
	"github.com/agentdrain/agentdrain/internal/ledger/store/sqlite"
)

// maintain runs a command on the store that the ledger would serve, and returns a line for the operator.
func maintain(ctx context.Context, args []string, dataDir string, in io.Reader, out io.Writer) (string, error) {
	command := strings.Join(args, " ")
	if command != "backup" && command != "restore" && command != "move" {
		return "", fmt.Errorf("there is no command %q; use: ledger [--data-dir DIR] backup >FILE | restore <FILE | move <CONNECTION", command)
	}
	database, err := openDatabase(dataDir)
	if err != nil {
		return "", err
	}
	defer database.Close()
	switch command {
	case "backup":
		runs, err := archive.Backup(ctx, database, out)
		return fmt.Sprintf("Backed up %d runs.", runs), err
	case "restore":
		runs, held, err := archive.Restore(ctx, in, database)
		return fmt.Sprintf("Restored %d runs, of which %d are Held. Check what they did after the backup, then retry them.", runs, held), err
	default:
		runs, err := move(ctx, database, in)
		return fmt.Sprintf("Moved %d runs. Checkpoints wait until the ledger is started with %s.", runs, binding.PostgresEnv), err
	}
}

func move(ctx context.Context, database archive.Database, in io.Reader) (runs int, err error) {
	from, ok := database.(*sqlite.Database)
	if !ok {
		return 0, errors.New("this ledger is on Postgres already; run move in the SQLite ledger's pod")
	}
	connection, err := io.ReadAll(io.LimitReader(in, 64<<10))
	if err != nil {
		return 0, err
	}
	to, err := postgres.Open(strings.TrimSpace(string(connection)))
	if err != nil {
		return 0, fmt.Errorf("reading standard input: %w", err)
	}
	defer to.Close()
	return archive.Move(ctx, from, to)
}

func runCommand(args []string, dataDir string) (status int) {
	done, err := maintain(context.Background(), args, dataDir, os.Stdin, os.Stdout)
	if err != nil {
		fmt.Fprintln(os.Stderr, "ledger:", err)
		return 1
	}
	fmt.Fprintln(os.Stderr, done)
	return 0
}
