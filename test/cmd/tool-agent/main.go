// Tool-agent is an agent whose steps each call a tool server in the same pod, and fail if it does not answer.
//
//	tool-agent tools    the tool server, which dies on SIGTERM, and fails everything after POST /sicken
//	tool-agent signal   the agent with no SDK, which finishes its runs after SIGTERM
//	tool-agent sdk      the agent with the SDK
//
// The agent starts a run at POST /runs/{id}, and submits one at POST /queue/{id}.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/witness"
)

const toolAddress = "127.0.0.1:9090"

func main() {
	roles := map[string]func() error{"tools": serveTools, "signal": serveUntilSignal, "sdk": serveWithSDK}
	if len(os.Args) != 2 || roles[os.Args[1]] == nil {
		log.Fatal("usage: tool-agent tools|signal|sdk")
	}
	if err := roles[os.Args[1]](); err != nil {
		log.Fatal(err)
	}
}

func listen(address string) error {
	return (&http.Server{Addr: address, ReadHeaderTimeout: time.Minute}).ListenAndServe()
}

func serveTools() error {
	var sick atomic.Bool
	http.HandleFunc("POST /sicken", func(http.ResponseWriter, *http.Request) { sick.Store(true) })
	http.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		if sick.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	return listen(":9090")
}

func callTool(ctx context.Context, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+toolAddress+path, http.NoBody)
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("the tool server answered %s", reply.Status)
	}
	return nil
}

// work takes a run's steps from the given one on, and calls done after each.
func work(ctx context.Context, id string, next int, done func(steps int) error) error {
	steps, err := strconv.Atoi(os.Getenv("STEPS"))
	if err != nil {
		return err
	}
	for ; next < steps; next++ {
		if next == steps-1 {
			if err := witness.Linger(ctx, id, func() error { return done(next) }); err != nil {
				return err
			}
		}
		if err := callTool(ctx, "/before"); err != nil {
			return err
		}
		if err := witness.Step(ctx, id, next, witness.StepTime); err != nil {
			return err
		}
		if err := callTool(ctx, "/after"); err != nil {
			return err
		}
		if err := done(next + 1); err != nil {
			return err
		}
	}
	return nil
}

// serveAgent serves in the background, and returns a context that ends at SIGTERM.
func serveAgent() (context.Context, context.CancelFunc) {
	http.HandleFunc("GET /ready", func(http.ResponseWriter, *http.Request) {})
	go func() { log.Fatal(listen(":8080")) }()
	return signal.NotifyContext(context.Background(), syscall.SIGTERM)
}

func serveUntilSignal() error {
	var runs sync.WaitGroup
	http.HandleFunc("POST /runs/{id}", func(_ http.ResponseWriter, r *http.Request) {
		ctx, id := context.WithoutCancel(r.Context()), r.PathValue("id")
		runs.Go(func() {
			if err := work(ctx, id, 0, func(int) error { return nil }); err != nil {
				log.Print("a run failed: ", err)
			}
		})
	})
	ctx, stop := serveAgent()
	defer stop()
	<-ctx.Done()
	runs.Wait()
	return nil
}

func serveWithSDK() error {
	agent := agentdrain.New()
	agent.Handle("work", func(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
		next, _ := strconv.Atoi(string(run.State))
		return nil, work(ctx, run.ID, next, func(steps int) error { return run.Checkpoint(ctx, []byte(strconv.Itoa(steps))) })
	})
	http.HandleFunc("POST /runs/{id}", func(w http.ResponseWriter, r *http.Request) {
		if _, err := agent.Start(r.Context(), r.PathValue("id"), "work", nil); err != nil {
			agentdrain.WriteError(w, err)
		}
	})
	http.HandleFunc("POST /queue/{id}", func(w http.ResponseWriter, r *http.Request) {
		if _, err := agent.Submit(r.Context(), r.PathValue("id"), "work", nil); err != nil {
			agentdrain.WriteError(w, err)
		}
	})
	ctx, stop := serveAgent()
	defer stop()
	return agent.Serve(ctx)
}
