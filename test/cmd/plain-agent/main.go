// Plain-agent does the example agent's work with no SDK and no shutdown handling: its runs live in memory.
package main

import (
	"context"
	"log"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/agentdrain/agentdrain/test/witness"
)

func main() {
	steps, err := strconv.Atoi(os.Getenv("STEPS"))
	if err != nil {
		log.Fatal("STEPS: ", err)
	}
	http.HandleFunc("GET /ready", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("POST /runs/{id}", func(w http.ResponseWriter, r *http.Request) {
		go work(context.WithoutCancel(r.Context()), r.PathValue("id"), steps)
		w.WriteHeader(http.StatusAccepted)
	})
	server := &http.Server{Addr: ":8080", ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}

func work(ctx context.Context, run string, steps int) {
	for step := range steps {
		report(ctx, run, step, "start")
		time.Sleep(witness.StepTime)
		report(ctx, run, step, "end")
	}
}

//nolint:gosec // WITNESS_URL comes from whoever deploys the agent.
func report(ctx context.Context, run string, step int, at string) {
	query := url.Values{"run": {run}, "step": {strconv.Itoa(step)}, "at": {at}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, os.Getenv("WITNESS_URL")+"/step?"+query.Encode(), nil)
	if err != nil {
		log.Fatal("WITNESS_URL: ", err)
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		log.Print(err)
		return
	}
	reply.Body.Close()
}
