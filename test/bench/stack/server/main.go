// Server is a ledger if it is given a database, and else a sidecar. Each also serves its metrics.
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

	"github.com/agentdrain/agentdrain/test/subprocess"
)

func main() {
	subprocess.ExitWithSuite()
	slog.SetLogLoggerLevel(slog.LevelError)
	if os.Getenv("DATABASE") != "" {
		log.Fatal(serveLedger())
	}
	log.Fatal(serveSidecar())
}

func serveLedger() error {
	l, err := subprocess.StartLedger(1)
	if err != nil {
		return err
	}
	go serveMetrics(l.Metrics())
	return l.Wait()
}

func serveSidecar() error {
	s, err := subprocess.NewSidecar()
	if err != nil {
		return err
	}
	go serveMetrics(promhttp.Handler())
	return s.Serve(context.Background(), subprocess.Listener(1), subprocess.Listener(2))
}

// serveMetrics collects garbage first, twice to empty the pools, so that the heap is what is live.
func serveMetrics(metrics http.Handler) {
	server := &http.Server{ReadHeaderTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		runtime.GC()
		runtime.GC()
		metrics.ServeHTTP(w, r)
	})}
	log.Fatal(server.Serve(subprocess.Listener(0)))
}
