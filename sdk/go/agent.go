// Package agentdrain lets an agent's runs outlive its pod.
//
// Register a Handler, call Run.Checkpoint after each step, and return any error
// that it gives you. When the pod is replaced or dies, another calls the same
// handler with the last checkpoint.
//
// It is a thin client of the sidecar, which makes every decision about a drain.
package agentdrain

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"slices"
	"sync"
)

// requiredLevel is the first level of the protocol that has questions and fingerprints. An older
// sidecar would ignore a fingerprint, and so could give one call the receipt of another.
const requiredLevel = 2

var errOldSidecar = errors.New("agentdrain: the sidecar is too old for this SDK: upgrade the operator (or agentdrain-local), and replace this pod")

// Handler does the work of a run, from its input or from its last checkpoint, and returns its
// result. An error is logged and fails the run, unless the run has moved on. The context ends when it has.
type Handler func(ctx context.Context, run *Run) ([]byte, error)

// Agent is one process's connection to the sidecar. It is safe for concurrent use.
type Agent struct {
	client   *client
	process  string
	handlers map[string]Handler
	log      *slog.Logger

	attached, draining latch
	// detach ends the attach stream, and with it every run.
	detach  context.CancelCauseFunc
	life    context.Context //nolint:containedctx // The parent of each run's context.
	working sync.WaitGroup

	mu   sync.Mutex
	runs map[claim]*Run

	outbox   outbox
	shutdown shutdown
}

type claim struct {
	Run   string `json:"run"`
	Epoch int64  `json:"epoch"`
}

// Option changes how New makes an Agent.
type Option func(*Agent)

// WithAddress names the sidecar's host and port. The default is $AGENTDRAIN_ADDRESS, or the pod's own.
func WithAddress(address string) Option {
	return func(a *Agent) { a.client.base = "http://" + address }
}

// WithLogger replaces slog.Default.
func WithLogger(log *slog.Logger) Option { return func(a *Agent) { a.log = log } }

// New returns an Agent that takes no run until Serve.
func New(options ...Option) *Agent {
	a := &Agent{
		client:  newClient(cmp.Or(os.Getenv("AGENTDRAIN_ADDRESS"), "127.0.0.1:7421")),
		process: rand.Text(), handlers: map[string]Handler{}, log: slog.Default(),
		attached: newLatch(), draining: newLatch(), runs: map[claim]*Run{},
	}
	a.life, a.detach = context.WithCancelCause(context.Background())
	for _, option := range options {
		option(a)
	}
	return a
}

// Handle registers a handler under a name. Call it before Serve.
func (a *Agent) Handle(name string, handler Handler) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.handlers[name] = handler
}

// Attached is closed once the sidecar has first accepted this process.
func (a *Agent) Attached() <-chan struct{} { return a.attached.done }

// Draining is closed when the pod begins to drain.
func (a *Agent) Draining() <-chan struct{} { return a.draining.done }

// Serve takes runs until ctx ends, which should be on SIGTERM, and then calls Shutdown.
// The process may exit when it returns. It ends early, with an error, if the sidecar is older than this SDK.
func (a *Agent) Serve(ctx context.Context) error {
	refused := make(chan error, 1)
	a.working.Go(func() { refused <- a.stayAttached() })
	select {
	case err := <-refused:
		return errors.Join(err, a.Shutdown(context.WithoutCancel(ctx)))
	case <-ctx.Done():
		return a.Shutdown(context.WithoutCancel(ctx))
	}
}

// stayAttached reattaches after each restart of the sidecar. Runs go on meanwhile.
func (a *Agent) stayAttached() error {
	for a.life.Err() == nil {
		err := a.client.retry(a.life, a.attach)
		if a.life.Err() == nil && err != nil {
			return err
		}
	}
	return nil
}

type event struct {
	claim
	Type        string            `json:"type"`
	Level       int               `json:"level"`
	Handler     string            `json:"handler"`
	Checkpoints int64             `json:"checkpoints"`
	Reason      string            `json:"reason"`
	Key         string            `json:"key"`
	Trace       map[string]string `json:"trace"`
	Signal      *Signal           `json:"signal"`
}

func (a *Agent) attach() error {
	a.mu.Lock()
	body, err := json.Marshal(map[string]any{
		"handlers": slices.Collect(maps.Keys(a.handlers)), "holding": slices.Collect(maps.Keys(a.runs)),
	})
	a.mu.Unlock()
	if err != nil {
		return err
	}
	stream, err := a.client.open(a.life, http.MethodPost, "/v1/processes/"+a.process+"/attach", body, nil)
	if err != nil {
		return err
	}
	defer stream.Body.Close()
	for decoder := json.NewDecoder(stream.Body); ; {
		var e event
		if ended := decoder.Decode(&e) != nil; ended {
			return nil
		}
		if e.Type == "attached" && e.Level < requiredLevel {
			return errOldSidecar
		}
		a.receive(e)
	}
}

func (a *Agent) receive(e event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch e.Type {
	case "attached":
		a.attached.fire()
	case "drain":
		a.draining.fire()
	case "run":
		run, handler := newRun(a, e), a.handlers[e.Handler]
		a.runs[e.claim] = run
		a.working.Go(func() {
			run.execute(handler)
			a.mu.Lock()
			defer a.mu.Unlock()
			delete(a.runs, e.claim)
		})
	case "cancel":
		if run := a.runs[e.claim]; run != nil && e.Reason == "cancelled" {
			run.stop(ErrCancelled)
		} else if run != nil {
			run.stop(ErrFenced)
		}
	}
}

type latch struct {
	done chan struct{}
	fire func()
}

func newLatch() latch {
	done := make(chan struct{})
	return latch{done, sync.OnceFunc(func() { close(done) })}
}
