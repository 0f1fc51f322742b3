// Package stack runs a ledger and one pod's sidecar as processes, on loopback and with TLS between them.
package stack

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/agentdrain/agentdrain/internal/admin"
	"github.com/agentdrain/agentdrain/internal/control"
	"github.com/agentdrain/agentdrain/internal/pki"
	"github.com/agentdrain/agentdrain/internal/podconfig"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/testbed"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

const (
	pod = "pod"
	// sidecarMemory is the soft limit that cmd/sidecar sets.
	sidecarMemory = "GOMEMLIMIT=96MiB"
)

// Stack lasts as long as its scope.
type Stack struct {
	Ledger, Sidecar *os.Process
	// Address is the sidecar's, for an SDK.
	Address string
	// Admin reaches the workload's admin API, whose verbs follow AdminURL.
	Admin    *http.Client
	AdminURL string

	scope *Scope
}

// SQLite names a new file, for Start.
func SQLite(s *Scope) string { return "sqlite:" + filepath.Join(s.TempDir(), "ledger.db") }

// Start runs $BENCH_PART, a build of test/chaos/part, on a SQLite file or a Postgres connection string.
func Start(ctx context.Context, s *Scope, database string) *Stack {
	certPEM, keyPEM, err := pki.Generate(time.Now())
	s.Must(err)
	authority, err := pki.Load(certPEM, keyPEM)
	s.Must(err)
	ledger, ports := startPart(ctx, s, 3, "ROLE=ledger", "DATABASE="+database, "CA_CERT="+string(certPEM), "CA_KEY="+string(keyPEM))
	podsPort, controlPort, adminPort := ports[0], ports[1], ports[2]

	terms := run.Terms{Mode: run.ModeHandoff, Propagation: time.Second, SafePoint: 20 * time.Second, PreStop: time.Minute, CheckpointVersion: "1"}
	declaration := run.Declaration{
		Ref: run.Ref{Namespace: "bench", Name: "agent"}, NamespaceUID: "only",
		Policy: run.Policy{
			Target: "v1", Stable: "v1", Resumes: []string{"1"}, Lease: 10 * time.Second,
			MaxCrashes: 3, Resume: run.ResumeAutomatic, Retention: 168 * time.Hour,
		},
		Pods: []run.PodDeclaration{{UID: pod, Name: pod, Revision: "v1", Terms: terms, Ready: true}},
	}
	controller := control.NewClient(controlPort, authority.ControllerTLS())
	testbed.Await(s, "the ledger to take a declaration", func() bool {
		s.Must(ctx.Err())
		_, err := controller.Declare(ctx, declaration)
		return err == nil
	})

	config, err := json.Marshal(podconfig.Config{Ledger: podsPort, CA: string(certPEM), HookSecret: "hook", Terms: terms, Cleanup: time.Second})
	s.Must(err)
	sidecar, ports := startPart(ctx, s, 2, "ROLE=sidecar", "POD="+pod, podconfig.Env+"="+string(config), sidecarMemory)
	return &Stack{
		Ledger: ledger, Sidecar: sidecar, Address: ports[0], scope: s,
		Admin:    &http.Client{Transport: &http.Transport{TLSClientConfig: authority.ControllerTLS()}},
		AdminURL: "https://" + adminPort + admin.Prefix + declaration.String() + "/",
	}
}

func startPart(ctx context.Context, s *Scope, ports int, env ...string) (process *os.Process, addresses []string) {
	command := exec.CommandContext(ctx, os.Getenv("BENCH_PART")) //nolint:gosec // Built by the suite's script.
	command.Env = env
	if os.Getenv("TESTBED_LOG") != "" {
		command.Stderr = os.Stderr
	}
	// A part exits when its input closes.
	_, err := command.StdinPipe()
	s.Must(err)
	for range ports {
		listener := s.Listen()
		file, err := listener.File()
		s.Must(err)
		defer file.Close()
		addresses = append(addresses, listener.Addr().String())
		command.ExtraFiles = append(command.ExtraFiles, file)
		s.Must(listener.Close())
	}
	s.Spawn(command)
	return command.Process, addresses
}

// Attach makes this process the pod's agent, and returns a function that takes one run of the handler to its end.
func (k *Stack) Attach(ctx context.Context, handler agentdrain.Handler) (execute func(id string) error) {
	agent := agentdrain.New(agentdrain.WithAddress(k.Address), agentdrain.WithLogger(testbed.Log()))
	agent.Handle("work", handler)
	go func() { _ = agent.Serve(context.WithoutCancel(ctx)) }()
	k.scope.Cleanup(func() {
		atOnce, cancel := context.WithCancel(ctx)
		cancel()
		_ = agent.Shutdown(atOnce)
	})
	_, err := agent.AwaitSlots(ctx)
	k.scope.Must(err)
	return func(id string) error {
		if _, err := agent.Start(ctx, id, "work", nil); err != nil {
			return err
		}
		_, err := agent.Result(ctx, id)
		return err
	}
}
