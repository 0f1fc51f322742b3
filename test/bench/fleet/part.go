// Package fleet runs a real ledger and real sidecars for the scale and soak suites, and stands for
// the controller. Nothing stands between them, and the ledger is a process of its own.
package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/agentdrain/agentdrain/internal/ledger"
	"github.com/agentdrain/agentdrain/internal/ledger/sqlite"
	"github.com/agentdrain/agentdrain/internal/pki"
	"github.com/agentdrain/agentdrain/internal/podconfig"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar"
)

const partEnv = "FLEET_PART"

// Log shows only what goes wrong.
var Log = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))

// part tells a copy of this program what to be: a ledger if it has a database, or else a sidecar.
type part struct {
	Database  string
	Cert, Key []byte

	Pod    string
	Config podconfig.Config
}

// ServeIfPart must begin main. In a process that this package started, it never returns.
func ServeIfPart() {
	description, isPart := os.LookupEnv(partEnv)
	if !isPart {
		return
	}
	// The suite holds the other end, so no part outlives it.
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	var p part
	err := json.Unmarshal([]byte(description), &p)
	if err == nil && p.Database != "" {
		err = p.serveLedger()
	} else if err == nil {
		err = p.serveSidecar()
	}
	Log.Error("A part stopped", "error", err)
	os.Exit(1)
}

func (p part) serveLedger() error {
	authority, authorityErr := pki.Load(p.Cert, p.Key)
	database, databaseErr := sqlite.Open(p.Database)
	if err := errors.Join(authorityErr, databaseErr); err != nil {
		return err
	}
	l := ledger.New(ledger.Options{Database: database, Authority: authority, Reviewer: trusting{}, Log: Log})
	go serveMetrics(l.Metrics())
	return l.Serve(context.Background(), ledger.Listeners{Pods: inherited(podsPort), Control: inherited(controlPort), Admin: inherited(adminPort)})
}

func (p part) serveSidecar() error {
	s, err := p.newSidecar()
	if err != nil {
		return err
	}
	go serveMetrics(promhttp.Handler())
	return s.Serve(context.Background(), inherited(agentPort), inherited(kubeletPort))
}

func (p part) newSidecar() (*sidecar.Sidecar, error) {
	return sidecar.New(sidecar.Options{Config: p.Config, Log: Log, Token: func() (string, error) { return p.Pod, nil }})
}

// serveMetrics collects garbage first, twice to empty the pools, so that the heap is what is live.
func serveMetrics(metrics http.Handler) {
	server := &http.Server{ReadHeaderTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		runtime.GC()
		runtime.GC()
		metrics.ServeHTTP(w, r)
	})}
	Log.Error("Metrics stopped", "error", server.Serve(inherited(metricsPort)))
}

func inherited(port uintptr) net.Listener {
	file := os.NewFile(3+port, "listener")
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
