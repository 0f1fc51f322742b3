// The ledger is the authority on runs. See package ledger.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/client-go/rest"

	"github.com/agentdrain/agentdrain/internal/admin"
	"github.com/agentdrain/agentdrain/internal/control"
	"github.com/agentdrain/agentdrain/internal/ledger"
	"github.com/agentdrain/agentdrain/internal/ledger/archive"
	"github.com/agentdrain/agentdrain/internal/ledger/binding"
	"github.com/agentdrain/agentdrain/internal/ledger/kubeauth"
	"github.com/agentdrain/agentdrain/internal/ledger/postgres"
	"github.com/agentdrain/agentdrain/internal/ledger/sqlite"
	"github.com/agentdrain/agentdrain/internal/pki"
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
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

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
	defer database.Close()
	gate, err := binding.NewGate(config, binding.Options{Database: database, Namespace: os.Getenv("POD_NAMESPACE"), Pod: os.Getenv("POD_NAME"), Log: log})
	if err != nil {
		return err
	}
	l := ledger.New(ledger.Options{Database: database, Authority: authority, Reviewer: reviewer, Gate: gate, Log: log, Host: os.Getenv("POD_IP")})

	pods, podsErr := listen(ctx, control.PodPort)
	controller, controllerErr := listen(ctx, control.Port)
	operators, operatorsErr := listen(ctx, admin.Port)
	health, healthErr := listen(ctx, healthPort)
	metrics, metricsErr := listen(ctx, metricsPort)
	if err := errors.Join(podsErr, controllerErr, operatorsErr, healthErr, metricsErr); err != nil {
		return err
	}
	go func() { _ = (&http.Server{Handler: l.Health(), ReadHeaderTimeout: 5 * time.Second}).Serve(health) }()
	go func() {
		_ = (&http.Server{Handler: l.Metrics(), ReadTimeout: 5 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}).Serve(metrics)
	}()
	context.AfterFunc(terminated, func() {
		l.Linger(ctx)
		cancel()
	})
	return l.Serve(ctx, ledger.Listeners{Pods: pods, Control: controller, Admin: operators})
}

func openDatabase(dataDir string) (archive.Database, error) {
	// A Secret that was made from a file ends with a line break.
	if connection, chosen := os.LookupEnv(binding.PostgresEnv); chosen {
		return postgres.Open(strings.TrimSpace(connection))
	}
	return sqlite.Open(filepath.Join(dataDir, "ledger.db"))
}

func listen(ctx context.Context, port int) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf(":%d", port))
}
