// Peer does the example agent's work on the hosting that its argument names. POST /runs/{id} starts a run
// of $STEPS one-second steps. The hosting's server is at $SERVER, and $QUEUE keeps one trial from another.
package main

import (
	"context"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/agentdrain/agentdrain/test/witness"
)

// hosting starts runs. Its stop is called at SIGTERM, and the process ends when that returns.
type hosting struct {
	start func(ctx context.Context, id string) error
	stop  func()
}

func main() {
	terminating, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	steps := must(strconv.Atoi(os.Getenv("STEPS")))
	hosting := map[string]func() hosting{
		"requeue":       func() hosting { return requeue(terminating, steps, 0) },
		"requeue-45s":   func() hosting { return requeue(terminating, steps, 45*time.Second) },
		"temporal":      func() hosting { return onTemporal(steps) },
		"restate":       func() hosting { return onRestate(terminating, steps, false) },
		"restate-yield": func() hosting { return onRestate(terminating, steps, true) },
	}[os.Args[1]]()

	http.HandleFunc("GET /ready", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("POST /runs/{id}", func(w http.ResponseWriter, r *http.Request) {
		if err := hosting.start(r.Context(), r.PathValue("id")); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	})
	go func() { log.Fatal((&http.Server{Addr: ":8080", ReadHeaderTimeout: time.Minute}).ListenAndServe()) }()
	<-terminating.Done()
	hosting.stop()
}

func step(ctx context.Context, id string, n int) error {
	return witness.Step(ctx, id, n, witness.StepTime)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
