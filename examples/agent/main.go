// An agent whose runs are STEPS one-second steps, with a checkpoint after each.
//
//	POST /runs/{id}  starts a run and returns at once
//	GET  /runs/{id}  describes it, from any pod
//	GET  /ready
//
// With WITNESS_URL set, it reports each step there, so that what was lost or
// repeated can be counted from outside.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

func main() {
	if err := serve(); err != nil {
		log.Fatal(err)
	}
}

func serve() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	steps := cmp.Or(os.Getenv("STEPS"), "60")
	if _, err := strconv.Atoi(steps); err != nil {
		return fmt.Errorf("STEPS: %w", err)
	}

	agent := agentdrain.New()
	agent.Handle("count", count)

	mux := http.NewServeMux()
	mux.HandleFunc("GET /ready", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("POST /runs/{id}", func(w http.ResponseWriter, r *http.Request) {
		info, err := agent.Start(r.Context(), r.PathValue("id"), "count", []byte(steps))
		reply(w, info, err)
	})
	mux.HandleFunc("GET /runs/{id}", func(w http.ResponseWriter, r *http.Request) {
		info, err := agent.Describe(r.Context(), r.PathValue("id"))
		reply(w, info, err)
	})
	server := &http.Server{Addr: ":8080", Handler: agent.Middleware(mux), ReadHeaderTimeout: 10 * time.Second}
	agent.OnShutdown("HTTP server", server.Shutdown)
	go func() {
		if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
			log.Fatal(err)
		}
	}()
	return agent.Serve(ctx)
}

// count is the agent's loop. Its input is the number of steps, and its state the next one.
func count(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
	var steps, next int
	if err := json.Unmarshal(run.Input, &steps); err != nil {
		return nil, err
	}
	if run.State != nil {
		if err := json.Unmarshal(run.State, &next); err != nil {
			return nil, err
		}
	}
	for ; next < steps; next++ {
		if err := step(ctx, run.ID, next); err != nil {
			return nil, err
		}
		if err := run.Checkpoint(ctx, []byte(strconv.Itoa(next+1))); err != nil {
			return nil, err
		}
	}
	return run.Input, nil
}

// step stands for a call to a model or a tool.
func step(ctx context.Context, id string, n int) error {
	tellWitness(ctx, id, n, "start")
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	tellWitness(ctx, id, n, "end")
	return nil
}

func tellWitness(ctx context.Context, id string, n int, at string) {
	witness := os.Getenv("WITNESS_URL")
	if witness == "" {
		return
	}
	query := url.Values{"run": {id}, "step": {strconv.Itoa(n)}, "at": {at}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, witness+"/step?"+query.Encode(), http.NoBody) //nolint:gosec // The deployer names the host.
	if err == nil {
		var response *http.Response
		if response, err = http.DefaultClient.Do(request); err == nil { //nolint:gosec // As above.
			err = response.Body.Close()
		}
	}
	if err != nil {
		log.Printf("the witness missed a step: %q", err)
	}
}

func reply(w http.ResponseWriter, info agentdrain.Info, err error) {
	if err != nil {
		agentdrain.WriteError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(info)
}
