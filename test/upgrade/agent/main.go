// The upgrade tests' agent. hack/released builds it on the released SDK, so it imports nothing else of this module.
//
// A run's input is a script on one line, and then its ballast. Each word of the script is a step, with a checkpoint after it:
//
//	work     call the destination at $DESTINATION
//	emit     emit the step's number
//	effect   call the destination as an effect, and note the receipt
//	lose     the same, but the reply is lost, so the effect's outcome is unknown
//	recall   the same as effect, for a run that has the receipt already
//	park     wait for the signal "go", or for a timeout, as in park=1h; note the signal's payload
//	previous note the result of the thread's last turn
//	hang     in the first epoch, never end
//	fail     in the first epoch, fail
//
// In work=G and effect=G, the destination answers only once its gate G is open. The result is the ballast and then the notes.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/signal"
	"strconv"
	"strings"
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
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	agent := agentdrain.New()
	agent.Handle("script", follow)
	// On a cluster, the test reaches the sidecar's streams through this port.
	if address := os.Getenv("LISTEN"); address != "" {
		http.HandleFunc("GET /ready", func(http.ResponseWriter, *http.Request) {})
		http.Handle("GET /v1/runs/{id}/events", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: "127.0.0.1:7421"})
		}})
		go func() { log.Fatal((&http.Server{Addr: address, ReadHeaderTimeout: time.Minute}).ListenAndServe()) }()
	}
	return agent.Serve(ctx)
}

type state struct {
	Next  int
	Notes []string
}

func (s state) encode() []byte {
	data, _ := json.Marshal(s)
	return data
}

func follow(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
	script, ballast, _ := strings.Cut(string(run.Input), "\n")
	s := state{Notes: []string{ballast}}
	if run.State != nil {
		s = state{}
		if err := json.Unmarshal(run.State, &s); err != nil {
			return nil, err
		}
	}
	for steps := strings.Fields(script); s.Next < len(steps); {
		note, err := take(ctx, run, s, steps[s.Next])
		if err != nil {
			return nil, err
		}
		s.Next, s.Notes = s.Next+1, append(s.Notes, string(note))
		if err := run.Checkpoint(ctx, s.encode()); err != nil {
			return nil, err
		}
	}
	return []byte(strings.Join(s.Notes, "")), nil
}

func take(ctx context.Context, run *agentdrain.Run, s state, step string) (note []byte, err error) {
	verb, argument, _ := strings.Cut(step, "=")
	call := func(ctx context.Context, _ string) ([]byte, error) {
		return callDestination(ctx, run.ID, s.Next, argument)
	}
	switch verb {
	case "work":
		_, err = call(ctx, "")
	case "emit":
		err = run.Emit(ctx, []byte(strconv.Itoa(s.Next)))
	case "lose":
		note, err = run.Effect(ctx, "mail", func(ctx context.Context, key string) ([]byte, error) {
			_, err := call(ctx, key)
			return nil, errors.Join(err, errors.New("the reply was lost"))
		})
		if err != nil {
			// Trying again Holds the run.
			return run.Effect(ctx, "mail", call)
		}
	case "effect", "recall":
		return run.Effect(ctx, "mail", call)
	case "park":
		if run.Signal != nil {
			return run.Signal.Payload, nil
		}
		timeout, _ := time.ParseDuration(argument)
		err = run.Park(ctx, s.encode(), "go", timeout)
	case "previous":
		return run.Previous(ctx)
	case "hang":
		if run.Epoch == 1 {
			<-ctx.Done()
			err = context.Cause(ctx)
		}
	case "fail":
		if run.Epoch == 1 {
			err = errors.New("the script says to fail")
		}
	default:
		err = fmt.Errorf("there is no step %q", step)
	}
	return note, err
}

//nolint:gosec // DESTINATION comes from the test.
func callDestination(ctx context.Context, run string, step int, gate string) ([]byte, error) {
	query := url.Values{"run": {run}, "step": {strconv.Itoa(step)}, "gate": {gate}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, os.Getenv("DESTINATION")+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}
