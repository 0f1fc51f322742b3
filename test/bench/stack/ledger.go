package stack

import (
	"context"
	"errors"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/controllerrpc"
	"github.com/agentdrain/agentdrain/internal/ledger/pki"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
)

var settings = run.PodSettings{Mode: run.ModeHandoff, Propagation: time.Second, SafePoint: 20 * time.Second, PreStop: time.Minute, CheckpointVersion: "1"}

// Ledger is a process, with a client that stands for the controller.
type Ledger struct {
	Process
	*controllerrpc.Client
	Authority    *pki.Authority
	AdminAddress string
	// PodConfig is for the sidecars of the pods in a Workload.
	PodConfig podconfig.Config
}

// StartLedger starts a ledger on free ports, with an authority of its own.
func StartLedger(ctx context.Context, s *Scope, database string) *Ledger {
	cert, key, err := pki.Generate(time.Now())
	s.Must(err)
	return StartLedgerAt(ctx, s, database, cert, key, anyPort, anyPort)
}

// StartLedgerAt returns when the ledger is active.
func StartLedgerAt(ctx context.Context, s *Scope, database string, cert, key []byte, podsAddress, controlAddress string) *Ledger {
	authority, err := pki.Load(cert, key)
	s.Must(err)
	env := []string{"DATABASE=" + database, "CA_CERT=" + string(cert), "CA_KEY=" + string(key)}
	process, addresses := spawnPart(ctx, s, env, podsAddress, controlAddress, anyPort)
	s.Await(ctx, func() error {
		if metrics, err := process.Metrics(ctx); metrics["agentdrain_ledger_active"] != 1 {
			return errors.Join(errors.New("the ledger is not active"), err)
		}
		return nil
	})
	return &Ledger{
		Process: process, Client: controllerrpc.NewClient(addresses[1], authority.ControllerTLS()), Authority: authority, AdminAddress: addresses[2],
		PodConfig: podconfig.Config{Ledger: addresses[0], CA: string(cert), HookSecret: "hook", Settings: settings, Cleanup: time.Second},
	}
}

// Workload is in mode Handoff, with the resource's defaults and these pods ready.
func Workload(pods ...string) run.Declaration {
	declaration := run.Declaration{
		Ref: run.Ref{Namespace: "bench", Name: "agent"}, NamespaceUID: "only",
		Policy: run.Policy{
			Target: "v1", Stable: "v1", Resumes: []string{"1"}, Lease: 10 * time.Second,
			MaxCrashes: 3, Resume: run.ResumeAutomatic, Retention: 168 * time.Hour,
		},
	}
	for _, uid := range pods {
		declaration.Pods = append(declaration.Pods, run.PodDeclaration{UID: uid, Name: uid, Revision: "v1", Settings: settings, Ready: true})
	}
	return declaration
}
