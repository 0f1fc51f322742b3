// Package sidecar stands between an agent and the ledger, and holds the shutdown
// logic for every language: readiness, the preStop hooks, and which process has
// which run.
//
// The ledger is the authority. The sidecar stores nothing, and acknowledges
// nothing by itself. After a restart it learns what the pod owns from the
// ledger, and what is running from the processes that attach again.
package sidecar

import (
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/pki"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
)

// lastWords is how long a sidecar that is told to exit waits to report a dead agent's runs.
const lastWords = time.Second

// Options are a sidecar's dependencies.
type Options struct {
	Config podconfig.Config
	// Token reads the pod's current token.
	Token func() (string, error)
	Log   *slog.Logger
	// OutsideCluster says that no host name but localhost can be trusted to mean this machine.
	OutsideCluster bool
}

// Sidecar serves one pod.
type Sidecar struct {
	config podconfig.Config
	log    *slog.Logger
	pod    *pod
	link   *link
	// guard keeps web pages from the agent's port.
	guard func(http.Handler) http.Handler

	uploads   gate
	followers atomic.Int64
}

// New returns a Sidecar that does nothing until Serve.
func New(options Options) (*Sidecar, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(options.Config.CA)) {
		return nil, errors.New("the sidecar's configuration has no certificate for the ledger")
	}
	p := newPod(options.Config, options.Log)
	guard := refuseForeignInPod
	if options.OutsideCluster {
		guard = RefuseForeign
	}
	return &Sidecar{
		config: options.Config, log: options.Log, pod: p, guard: guard, uploads: make(gate, maxUploads),
		link: newLink(options.Config.Ledger, pki.ClientTLS(roots), options.Token, p, options.Log),
	}, nil
}

// Handlers lists the handlers of the attached processes, in order.
func (s *Sidecar) Handlers() []string {
	s.pod.mu.Lock()
	defer s.pod.mu.Unlock()
	handlers := map[string]bool{}
	for _, process := range s.pod.processes {
		maps.Copy(handlers, process.handlers)
	}
	return slices.Sorted(maps.Keys(handlers))
}

// Serve answers the agent on one listener and the kubelet on the other, until ctx ends.
func (s *Sidecar) Serve(ctx context.Context, agent, kubelet net.Listener) error {
	// A server's Close leaves its call streams open.
	serving, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	failed := make(chan error, 2)
	for listener, handler := range map[net.Listener]http.Handler{agent: s.guard(s.loopback()), kubelet: s.hooks()} {
		server := &http.Server{
			Handler: handler, ReadHeaderTimeout: 10 * time.Second, MaxHeaderBytes: 64 << 10,
			BaseContext: func(net.Listener) context.Context { return serving },
		}
		defer server.Close()
		go func() { failed <- server.Serve(listener) }()
	}

	// The link stops before the servers do, or their closing would read as the agent's death.
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop()
	tasks.Go(func() { s.link.maintain(background) })
	tasks.Go(func() { s.pod.narrate(background) })
	tasks.Go(func() { s.notify(background) })
	tasks.Go(func() { s.watchGauge(background) })

	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	flush, cancel := context.WithTimeout(background, lastWords)
	defer cancel()
	s.pod.awaitLossesHeard(flush)
	return nil
}
