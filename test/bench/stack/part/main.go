// Part is a ledger if it is given a database, and else a sidecar. Each also serves its metrics.
package main

import (
	"context"
	"log"
	"log/slog"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/agentdrain/agentdrain/internal/ledger"
	"github.com/agentdrain/agentdrain/test/part"
)

func main() {
	part.ExitWithSuite()
	slog.SetLogLoggerLevel(slog.LevelError)
	if os.Getenv("DATABASE") != "" {
		log.Fatal(serveLedger())
	}
	log.Fatal(serveSidecar())
}

func serveLedger() error {
	l, err := part.NewLedger()
	if err != nil {
		return err
	}
	go serveMetrics(l.Metrics())
	return l.Serve(context.Background(), ledger.Listeners{Pods: part.Listener(1), Control: part.Listener(2), Admin: part.Listener(3)})
}

func serveSidecar() error {
	s, err := part.NewSidecar()
	if err != nil {
		return err
	}
	go serveMetrics(promhttp.Handler())
	return s.Serve(context.Background(), part.Listener(1), part.Listener(2))
}

// serveMetrics collects garbage first, twice to empty the pools, so that the heap is what is live.
func serveMetrics(metrics http.Handler) {
	server := &http.Server{ReadHeaderTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		runtime.GC()
		runtime.GC()
		metrics.ServeHTTP(w, r)
	})}
	log.Fatal(server.Serve(part.Listener(0)))
}
