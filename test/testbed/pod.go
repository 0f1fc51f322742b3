package testbed

import (
	"context"
	"net/http"
	"sync"

	"github.com/agentdrain/agentdrain/internal/sidecar"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

// Sidecar is a real sidecar whose addresses survive Stop and Start.
type Sidecar struct {
	Config podconfig.Config
	// Loopback and Kubelet stand in front of its two ports, and Uplink between it and the ledger.
	Loopback, Kubelet, Uplink *Relay
	// Stop ends the sidecar, as its crash would.
	Stop func()

	t     T
	token string
}

// StartSidecar starts a sidecar that stops with the test.
func StartSidecar(t T, config podconfig.Config, token string) *Sidecar {
	t.Helper()
	s := &Sidecar{
		Config: config, t: t, token: token,
		Loopback: NewRelay(t, ""), Kubelet: NewRelay(t, ""), Uplink: NewRelay(t, config.Ledger),
	}
	s.Config.Ledger = s.Uplink.Address()
	s.Start()
	return s
}

// Start starts the sidecar again after Stop.
func (s *Sidecar) Start() {
	s.t.Helper()
	server, err := sidecar.New(sidecar.Options{Config: s.Config, Log: Log(), Token: func() (string, error) { return s.token, nil }})
	Must(s.t, err)
	agent, kubelet := listen(s.t), listen(s.t)
	s.Stop = background(s.t, func(ctx context.Context) error { return server.Serve(ctx, agent, kubelet) })
	s.Loopback.Point(agent.Addr().String())
	s.Kubelet.Point(kubelet.Addr().String())
}

// Get calls the sidecar as the kubelet does, and returns the status, or zero for no answer.
func (s *Sidecar) Get(ctx context.Context, path string) int {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.Kubelet.Address()+path, http.NoBody)
	if err != nil {
		return 0
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

// Ready is the readiness probe.
func (s *Sidecar) Ready() bool {
	return s.Get(context.Background(), podconfig.ReadyPath) == http.StatusOK
}

// PreStop calls both hooks, as the kubelet does for a pod that is ending, and waits for them.
func (s *Sidecar) PreStop(ctx context.Context) {
	var hooks sync.WaitGroup
	for _, prefix := range []string{podconfig.PodHookPrefix, podconfig.AgentHookPrefix} {
		hooks.Go(func() { s.Get(ctx, prefix+s.Config.HookSecret) })
	}
	hooks.Wait()
}

// Agent is a process that uses the Go SDK.
type Agent struct {
	*agentdrain.Agent
	// Line stands between it and its sidecar.
	Line *Relay
}

// StartAgent attaches a process to the sidecar, and returns when it has been accepted.
func (s *Sidecar) StartAgent(handlers map[string]agentdrain.Handler) *Agent {
	a := &Agent{Line: NewRelay(s.t, s.Loopback.Address())}
	a.Agent = agentdrain.New(agentdrain.WithAddress(a.Line.Address()), agentdrain.WithLogger(Log()))
	for name, handler := range handlers {
		a.Handle(name, handler)
	}
	served := make(chan error, 1)
	go func() { served <- a.Serve(context.Background()) }()
	s.t.Cleanup(a.Kill)
	select {
	case <-a.Attached():
	case err := <-served:
		s.t.Fatalf("the agent did not attach: %v", err)
	}
	return a
}

// Kill is SIGKILL: the process's connections close, and its handlers' contexts end.
func (a *Agent) Kill() {
	a.Line.Close()
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = a.Shutdown(ctx)
}
