// The ledger is the authority on runs. See package ledger.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"k8s.io/client-go/rest"

	"github.com/agentdrain/agentdrain/api/runsapi"
	"github.com/agentdrain/agentdrain/internal/ledger"
	"github.com/agentdrain/agentdrain/internal/ledger/binding"
	"github.com/agentdrain/agentdrain/internal/ledger/controllerrpc"
	"github.com/agentdrain/agentdrain/internal/ledger/pki"
	"github.com/agentdrain/agentdrain/internal/ledger/podrpc"
	"github.com/agentdrain/agentdrain/internal/ledger/server"
	"github.com/agentdrain/agentdrain/internal/ledger/server/kubeauth"
	"github.com/agentdrain/agentdrain/internal/ledger/store/archive"
	"github.com/agentdrain/agentdrain/internal/ledger/store/postgres"
	"github.com/agentdrain/agentdrain/internal/ledger/store/sqlite"
	"github.com/agentdrain/agentdrain/internal/version"
)

const (
	healthPort  = 8081
	metricsPort = 9090
)

func main() {
	dataDir := flag.String("data-dir", "/data", "directory of the SQLite database")
	caDir := flag.String("ca-dir", "/etc/agentdrain/ca", "directory with the certificate authority's tls.crt and tls.key")
	version.AddFlag()
	flag.Parse()
	if flag.NArg() > 0 {
		os.Exit(runCommand(flag.Args(), *dataDir))
	}
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	log.Info("Starting the ledger", "version", version.Version)
	if err := serve(*dataDir, *caDir, log); err != nil {
		log.Error("The ledger stopped", "error", err)
		os.Exit(1)
	}
}

func serve(dataDir, caDir string, log *slog.Logger) error {
	terminated, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	authority, err := pki.LoadDir(caDir)
	if err != nil {
		return err
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	reviewer, err := kubeauth.NewReviewer(config)
	if err != nil {
		return err
	}
	database, err := openDatabase(dataDir)
	if err != nil {
		return err
	}
	gate, err := binding.NewGate(config, binding.Options{Database: database, Namespace: os.Getenv("POD_NAMESPACE"), Pod: os.Getenv("POD_NAME"), Log: log})
	if err != nil {
		return err
	}
	listeners, err := listen(terminated)
	if err != nil {
		return err
	}
	l := ledger.Start(ledger.Options{
		Database: database, Listeners: listeners, Authority: authority, Reviewer: reviewer, Gate: gate, Log: log, Host: os.Getenv("POD_IP"),
	})
	context.AfterFunc(terminated, func() {
		l.Linger(context.Background())
		_ = l.Stop()
	})
	return l.Wait()
}

func openDatabase(dataDir string) (archive.Database, error) {
	// A Secret that was made from a file ends with a line break.
	if connection, chosen := os.LookupEnv(binding.PostgresEnv); chosen {
		return postgres.Open(strings.TrimSpace(connection))
	}
	return sqlite.Open(filepath.Join(dataDir, "ledger.db"))
}

func listen(ctx context.Context) (_ server.Listeners, err error) {
	on := func(port int) net.Listener {
		listener, failure := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf(":%d", port))
		err = errors.Join(err, failure)
		return listener
	}
	listeners := server.Listeners{
		Pods: on(podrpc.Port), Controller: on(controllerrpc.Port), Runs: on(runsapi.Port), Health: on(healthPort), Metrics: on(metricsPort),
	}
	return listeners, err
}
