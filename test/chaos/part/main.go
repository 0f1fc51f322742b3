// Part is each process of the chaos suite: a ledger, a sidecar or an agent. The first two are
// wired as in cmd/, but take their listeners from the suite and need no API server.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"

	"github.com/agentdrain/agentdrain/internal/ledger"
	"github.com/agentdrain/agentdrain/internal/ledger/postgres"
	"github.com/agentdrain/agentdrain/internal/ledger/sqlite"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/pki"
	"github.com/agentdrain/agentdrain/internal/podconfig"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar"
)

func main() {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)).With("part", os.Getenv("NAME")))
	// The suite holds the other end, so no part outlives it.
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	roles := map[string]func() error{"ledger": serveLedger, "sidecar": serveSidecar, "agent": serveAgent}
	if err := roles[os.Getenv("ROLE")](); err != nil {
		slog.Error("Stopped", "error", err)
		os.Exit(1)
	}
}

func inherited(n uintptr) net.Listener {
	file := os.NewFile(3+n, "listener")
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		panic(err)
	}
	return listener
}

func openDatabase(source string) (store.Database, error) {
	if path, ok := strings.CutPrefix(source, "sqlite:"); ok {
		return sqlite.Open(path)
	}
	return postgres.Open(source)
}

// trusting takes a pod's UID for its token.
type trusting struct{}

func (trusting) PodOf(_ context.Context, token string) (string, error) { return token, nil }

func (trusting) Allow(context.Context, string, run.Ref, ledger.Right) error { return nil }

func (trusting) NamespaceUID(context.Context, string) (string, error) { return "", nil }

func serveLedger() error {
	authority, authorityErr := pki.Load([]byte(os.Getenv("CA_CERT")), []byte(os.Getenv("CA_KEY")))
	database, databaseErr := openDatabase(os.Getenv("DATABASE"))
	if err := errors.Join(authorityErr, databaseErr); err != nil {
		return err
	}
	return ledger.New(ledger.Options{
		Database: database, Authority: authority, Reviewer: trusting{}, Log: slog.Default(), Host: "127.0.0.1",
	}).Serve(context.Background(), ledger.Listeners{Pods: inherited(0), Control: inherited(1), Admin: inherited(2)})
}

func serveSidecar() error {
	options := sidecar.Options{Log: slog.Default(), Token: func() (string, error) { return os.Getenv("POD"), nil }}
	if err := json.Unmarshal([]byte(os.Getenv(podconfig.Env)), &options.Config); err != nil {
		return fmt.Errorf("reading %s: %w", podconfig.Env, err)
	}
	s, err := sidecar.New(options)
	if err != nil {
		return err
	}
	return s.Serve(context.Background(), inherited(0), inherited(1))
}
