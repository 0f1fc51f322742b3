// Member is each process of the chaos suite: a ledger, a sidecar or an agent.
package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/agentdrain/agentdrain/test/subprocess"
)

func main() {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)).With("member", os.Getenv("NAME")))
	subprocess.ExitWithSuite()
	roles := map[string]func() error{"ledger": serveLedger, "sidecar": serveSidecar, "agent": serveAgent}
	if err := roles[os.Getenv("ROLE")](); err != nil {
		slog.Error("Stopped", "error", err)
		os.Exit(1)
	}
}

func serveLedger() error {
	l, err := subprocess.StartLedger(0)
	if err != nil {
		return err
	}
	return l.Wait()
}

func serveSidecar() error {
	s, err := subprocess.NewSidecar()
	if err != nil {
		return err
	}
	return s.Serve(context.Background(), subprocess.Listener(0), subprocess.Listener(1))
}
