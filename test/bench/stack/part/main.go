// Part is a ledger if it is given a database, and else a sidecar. Each is wired as in cmd/, but takes
// its listeners from the suite and needs no API server.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/agentdrain/agentdrain/internal/ledger"
	"github.com/agentdrain/agentdrain/internal/ledger/postgres"
	"github.com/agentdrain/agentdrain/internal/ledger/sqlite"
	"github.com/agentdrain/agentdrain/internal/pki"
	"github.com/agentdrain/agentdrain/internal/podconfig"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar"
)

func main() {
	// The suite holds the other end, so no part outlives it.
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	slog.SetLogLoggerLevel(slog.LevelError)
	if database := os.Getenv("DATABASE"); database != "" {
		log.Fatal(serveLedger(database))
	}
	log.Fatal(serveSidecar())
}

func serveLedger(database string) (err error) {
	options := ledger.Options{Reviewer: trusting{}, Log: slog.Default()}
	if options.Authority, err = pki.Load([]byte(os.Getenv("CA_CERT")), []byte(os.Getenv("CA_KEY"))); err != nil {
		return err
	}
	if strings.HasPrefix(database, "postgres:") {
		options.Database, err = postgres.Open(database)
	} else {
		options.Database, err = sqlite.Open(database)
	}
	if err != nil {
		return err
	}
	l := ledger.New(options)
	go serveMetrics(l.Metrics())
	return l.Serve(context.Background(), ledger.Listeners{Pods: inherited(1), Control: inherited(2), Admin: inherited(3)})
}

func serveSidecar() error {
	options := sidecar.Options{Log: slog.Default(), Token: func() (string, error) { return os.Getenv("POD"), nil }}
	configErr := json.Unmarshal([]byte(os.Getenv(podconfig.Env)), &options.Config)
	s, err := sidecar.New(options)
	if err := errors.Join(configErr, err); err != nil {
		return err
	}
	go serveMetrics(promhttp.Handler())
	return s.Serve(context.Background(), inherited(1), inherited(2))
}

// serveMetrics collects garbage first, twice to empty the pools, so that the heap is what is live.
func serveMetrics(metrics http.Handler) {
	server := &http.Server{ReadHeaderTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		runtime.GC()
		runtime.GC()
		metrics.ServeHTTP(w, r)
	})}
	log.Fatal(server.Serve(inherited(0)))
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

// trusting takes a pod's UID for its token.
type trusting struct{}

func (trusting) PodOf(_ context.Context, token string) (string, error) { return token, nil }

func (trusting) Allow(context.Context, string, run.Ref, ledger.Right) error { return nil }

func (trusting) NamespaceUID(context.Context, string) (string, error) { return "", nil }
