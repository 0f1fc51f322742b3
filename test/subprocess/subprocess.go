// Package subprocess wires a ledger or a sidecar as cmd/ does, for a suite that runs each as a process.
// They take their settings from the environment and their listeners from the suite, and need no API server.
package subprocess

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"

	"github.com/agentdrain/agentdrain/internal/ledger"
	"github.com/agentdrain/agentdrain/internal/ledger/pki"
	"github.com/agentdrain/agentdrain/internal/ledger/server"
	"github.com/agentdrain/agentdrain/internal/ledger/store/postgres"
	"github.com/agentdrain/agentdrain/internal/ledger/store/sqlite"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
)

// ExitWithSuite ends the process when its input closes. The suite holds the other end.
func ExitWithSuite() {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
}

// Listener is the nth that the suite passed, from 0.
func Listener(n uintptr) net.Listener {
	file := os.NewFile(3+n, "listener")
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		panic(err)
	}
	return listener
}

// StartLedger serves on three of the listeners that the suite passed, from the first given. It opens $DATABASE, which is a Postgres URL or the path of a SQLite file.
func StartLedger(firstListener uintptr) (_ *ledger.Ledger, err error) {
	options := ledger.Options{Reviewer: trusting{}, Log: slog.Default()}
	if options.Authority, err = pki.Load([]byte(os.Getenv("CA_CERT")), []byte(os.Getenv("CA_KEY"))); err != nil {
		return nil, err
	}
	if database := os.Getenv("DATABASE"); strings.HasPrefix(database, "postgres:") {
		options.Database, err = postgres.Open(database)
	} else {
		options.Database, err = sqlite.Open(database)
	}
	if err != nil {
		return nil, err
	}
	options.Listeners = server.Listeners{Pods: Listener(firstListener), Controller: Listener(firstListener + 1), Runs: Listener(firstListener + 2)}
	return ledger.Start(options), nil
}

// NewSidecar is for the pod whose UID is $POD.
func NewSidecar() (*sidecar.Sidecar, error) {
	options := sidecar.Options{Log: slog.Default(), Token: func() (string, error) { return os.Getenv("POD"), nil }}
	if err := json.Unmarshal([]byte(os.Getenv(podconfig.Env)), &options.Config); err != nil {
		return nil, fmt.Errorf("reading %s: %w", podconfig.Env, err)
	}
	return sidecar.New(options)
}

// trusting takes a pod's UID for its token.
type trusting struct{}

func (trusting) PodOf(_ context.Context, token string) (string, error) { return token, nil }

func (trusting) Allow(context.Context, string, run.Ref, server.Right) error { return nil }

func (trusting) NamespaceUID(context.Context, string) (string, error) { return "", nil }
