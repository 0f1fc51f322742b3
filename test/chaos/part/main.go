// Part is each process of the chaos suite: a ledger, a sidecar or an agent.
package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/agentdrain/agentdrain/internal/ledger"
	"github.com/agentdrain/agentdrain/test/part"
)

func main() {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)).With("part", os.Getenv("NAME")))
	part.ExitWithSuite()
	roles := map[string]func() error{"ledger": serveLedger, "sidecar": serveSidecar, "agent": serveAgent}
	if err := roles[os.Getenv("ROLE")](); err != nil {
		slog.Error("Stopped", "error", err)
		os.Exit(1)
	}
}

func serveLedger() error {
	l, err := part.NewLedger()
	if err != nil {
		return err
	}
	return l.Serve(context.Background(), ledger.Listeners{Pods: part.Listener(0), Control: part.Listener(1), Admin: part.Listener(2)})
}

func serveSidecar() error {
	s, err := part.NewSidecar()
	if err != nil {
		return err
	}
	return s.Serve(context.Background(), part.Listener(0), part.Listener(1))
}
