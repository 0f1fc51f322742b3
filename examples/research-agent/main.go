// An agent that researches a question with a model, waits for approval, and sends its answer
// to a webhook. This file has its routes, and research.go its loop.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

const maxQuestion = 1 << 20

func main() {
	if err := serve(); err != nil {
		log.Fatal(err)
	}
}

func serve() error {
	for _, name := range []string{"OPENAI_BASE_URL", "OPENAI_MODEL", "WEBHOOK_URL"} {
		if os.Getenv(name) == "" {
			return fmt.Errorf("%s is not set", name)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	agent := agentdrain.New()
	agent.Handle("research", research)

	server := &http.Server{Addr: ":8080", Handler: agent.Middleware(routes(agent)), ReadHeaderTimeout: 10 * time.Second}
	agent.OnShutdown("HTTP server", server.Shutdown)
	go func() {
		if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
			log.Fatal(err)
		}
	}()
	return agent.Serve(ctx)
}

// routes work on any pod, wherever the run is.
func routes(agent *agentdrain.Agent) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /ready", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("POST /runs/{id}", func(w http.ResponseWriter, r *http.Request) {
		question, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxQuestion))
		if err != nil || len(question) == 0 {
			http.Error(w, "the body must be a question of at most 1 MiB", http.StatusBadRequest)
			return
		}
		thread := agentdrain.Key(r.URL.Query().Get("thread"))
		info, err := agent.Submit(r.Context(), r.PathValue("id"), "research", question, thread)
		reply(w, info, err)
	})
	mux.HandleFunc("GET /runs/{id}", func(w http.ResponseWriter, r *http.Request) {
		info, err := agent.Describe(r.Context(), r.PathValue("id"))
		reply(w, info, err)
	})
	mux.HandleFunc("GET /runs/{id}/events", func(w http.ResponseWriter, r *http.Request) {
		agent.ServeEvents(w, r, r.PathValue("id"))
	})
	for verb, answer := range map[string]string{"approve": "yes", "reject": "no"} {
		mux.HandleFunc("POST /runs/{id}/"+verb, func(w http.ResponseWriter, r *http.Request) {
			// A question closes once: a second click is a duplicate, and the opposite answer is a conflict.
			info, err := agent.Answer(r.Context(), r.PathValue("id"), approval, []byte(answer))
			reply(w, info, err)
		})
	}
	mux.HandleFunc("POST /runs/{id}/cancel", func(w http.ResponseWriter, r *http.Request) {
		info, err := agent.Cancel(r.Context(), r.PathValue("id"))
		reply(w, info, err)
	})
	mux.HandleFunc("POST /runs/{id}/retry", func(w http.ResponseWriter, r *http.Request) {
		info, err := agent.Retry(r.Context(), r.PathValue("id"))
		reply(w, info, err)
	})
	mux.HandleFunc("GET /runs/{id}/result", func(w http.ResponseWriter, r *http.Request) {
		result, err := agent.Result(r.Context(), r.PathValue("id"))
		reply(w, json.RawMessage(result), err)
	})
	return mux
}

func reply(w http.ResponseWriter, value any, err error) {
	if err != nil {
		agentdrain.WriteError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value)
}
