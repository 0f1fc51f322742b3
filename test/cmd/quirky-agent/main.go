// Quirky-agent is the example agent with faults to order. The query of POST /runs/{id} is the run's input:
//
//	steps=N      in place of $STEPS
//	step=D       the length of a step
//	expected=D   the declared duration
//	hang=N       step N never ends in the run's first epoch
//	crash=N      step N kills the process
//	size=N       each checkpoint is filled to N bytes with noise
//
// GET /healthz fails after POST /sicken. With REJECT set, it fails every run that has a checkpoint.
// With LINGER set, a run checkpoints again and again before its last step, until the witness releases it.
// With an argument, it copies itself there, for an image that has a shell to run it.
package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/witness"
)

func main() {
	run := serve
	if len(os.Args) > 1 {
		run = install
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func install() error {
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	return os.WriteFile(os.Args[1], program, 0o700) //nolint:gosec // It is a program.
}

func serve() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	agent := agentdrain.New()
	agent.Handle("count", count)
	var sick atomic.Bool
	http.HandleFunc("GET /ready", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("POST /sicken", func(http.ResponseWriter, *http.Request) { sick.Store(true) })
	http.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if sick.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	http.HandleFunc("POST /runs/{id}", func(w http.ResponseWriter, r *http.Request) {
		expected, _ := time.ParseDuration(r.URL.Query().Get("expected"))
		if _, err := agent.Start(r.Context(), r.PathValue("id"), "count", []byte(r.URL.RawQuery), agentdrain.Expected(expected)); err != nil {
			agentdrain.WriteError(w, err)
		}
	})
	http.HandleFunc("GET /runs/{id}", func(w http.ResponseWriter, r *http.Request) {
		if info, err := agent.Describe(r.Context(), r.PathValue("id")); err != nil {
			agentdrain.WriteError(w, err)
		} else {
			_ = json.NewEncoder(w).Encode(info)
		}
	})
	go func() { log.Fatal((&http.Server{Addr: ":8080", ReadHeaderTimeout: time.Minute}).ListenAndServe()) }()
	return agent.Serve(ctx)
}

func count(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
	if run.State != nil && os.Getenv("REJECT") != "" {
		return nil, errors.New("this revision cannot read the checkpoint")
	}
	quirks, _ := url.ParseQuery(string(run.Input))
	steps, _ := strconv.Atoi(cmp.Or(quirks.Get("steps"), os.Getenv("STEPS")))
	length, _ := time.ParseDuration(quirks.Get("step"))
	size, _ := strconv.Atoi(quirks.Get("size"))
	done, _, _ := bytes.Cut(run.State, []byte(" "))
	for next, _ := strconv.Atoi(string(done)); next < steps; next++ {
		length := cmp.Or(length, witness.StepTime)
		switch at := strconv.Itoa(next); {
		case at == quirks.Get("crash"):
			os.Exit(1)
		case at == quirks.Get("hang") && run.Epoch == 1:
			length = 24 * time.Hour
		}
		if next == steps-1 {
			if err := witness.Linger(ctx, run.ID, func() error { return run.Checkpoint(ctx, state(next, size)) }); err != nil {
				return nil, err
			}
		}
		if err := witness.Step(ctx, run.ID, next, length); err != nil {
			return nil, err
		}
		if err := run.Checkpoint(ctx, state(next+1, size)); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func state(done, size int) []byte {
	count := strconv.Itoa(done) + " "
	state := make([]byte, max(size, len(count)))
	_, _ = rand.Read(state[copy(state, count):])
	return state
}
