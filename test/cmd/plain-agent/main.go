// Plain-agent does the example agent's work with no SDK and no shutdown handling: its runs live in memory.
//
// Like many a queue worker, it has a gauge of its work at /metrics, and takes no more after POST /stop.
// With ADMIN_ADDRESS set, it answers there as well as on port 8080.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/agentdrain/agentdrain/test/witness"
)

func main() {
	steps, err := strconv.Atoi(os.Getenv("STEPS"))
	if err != nil {
		log.Fatal("STEPS: ", err)
	}
	var (
		inFlight atomic.Int64
		stopped  atomic.Bool
	)
	http.HandleFunc("GET /ready", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("POST /stop", func(http.ResponseWriter, *http.Request) { stopped.Store(true) })
	http.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "# TYPE runs_in_flight gauge\nruns_in_flight %d\n", inFlight.Load())
	})
	http.HandleFunc("POST /runs/{id}", func(w http.ResponseWriter, r *http.Request) {
		if stopped.Load() {
			http.Error(w, "told to stop", http.StatusGone)
			return
		}
		inFlight.Add(1)
		go func(ctx context.Context, run string) {
			defer inFlight.Add(-1)
			for step := range steps {
				_ = witness.Step(ctx, run, step, witness.StepTime)
			}
		}(context.WithoutCancel(r.Context()), r.PathValue("id"))
		w.WriteHeader(http.StatusAccepted)
	})
	if address := os.Getenv("ADMIN_ADDRESS"); address != "" {
		go serve(address)
	}
	serve(":8080")
}

func serve(address string) {
	server := &http.Server{Addr: address, ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}
