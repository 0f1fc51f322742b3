package stack

import (
	"context"
	"encoding/json"

	"github.com/agentdrain/agentdrain/internal/sidecar"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/testbed"
)

const (
	// Handler names an Agent's one handler.
	Handler = "work"
	// sidecarMemory is the soft limit that cmd/sidecar sets.
	sidecarMemory = "GOMEMLIMIT=96MiB"
)

// Sidecar has a Process only if it was spawned.
type Sidecar struct {
	Process
	// Address is for its agent.
	Address string
}

// SpawnSidecar serves a pod in a process of its own.
func SpawnSidecar(ctx context.Context, s *Scope, uid string, config podconfig.Config) Sidecar {
	encoded, err := json.Marshal(config)
	s.Must(err)
	process, addresses := spawnPart(ctx, s, []string{"POD=" + uid, podconfig.Env + "=" + string(encoded), sidecarMemory}, anyPort, anyPort)
	return Sidecar{process, addresses[0]}
}

// ServeSidecar serves a pod in this process, until ctx ends.
func ServeSidecar(ctx context.Context, s *Scope, uid string, config podconfig.Config) Sidecar {
	server, err := sidecar.New(sidecar.Options{Config: config, Log: testbed.Log(), Token: func() (string, error) { return uid, nil }})
	s.Must(err)
	agent, kubelet := s.Listen(), s.Listen()
	go func() { _ = server.Serve(ctx, agent, kubelet) }()
	return Sidecar{Address: agent.Addr().String()}
}

// Start starts a ledger, and spawns the sidecar of its one pod.
func Start(ctx context.Context, s *Scope, store Store) (*Ledger, Sidecar) {
	ledger := StartLedger(ctx, s, store.NewDatabase(ctx, s))
	_, err := ledger.Declare(ctx, Workload("pod"))
	s.Must(err)
	return ledger, SpawnSidecar(ctx, s, "pod", ledger.PodConfig)
}

// Agent uses the Go SDK, in this process.
type Agent struct{ *agentdrain.Agent }

// Attach returns when the pod can take runs.
func (c Sidecar) Attach(ctx context.Context, s *Scope, handler agentdrain.Handler) Agent {
	agent := agentdrain.New(agentdrain.WithAddress(c.Address), agentdrain.WithLogger(testbed.Log()))
	agent.Handle(Handler, handler)
	go func() { _ = agent.Serve(context.WithoutCancel(ctx)) }()
	// By then ctx has ended, so there is no drain.
	s.Cleanup(func() { _ = agent.Shutdown(ctx) })
	_, err := agent.AwaitSlots(ctx)
	s.Must(err)
	return Agent{agent}
}

// Execute takes one run to its end.
func (a Agent) Execute(ctx context.Context, id string) error {
	_, err := a.Start(ctx, id, Handler, nil)
	if err == nil {
		_, err = a.Result(ctx, id)
	}
	return err
}
