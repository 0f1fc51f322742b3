package fleet

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/agentdrain/agentdrain/internal/control"
	"github.com/agentdrain/agentdrain/internal/pki"
	"github.com/agentdrain/agentdrain/internal/podconfig"
	"github.com/agentdrain/agentdrain/internal/run"
)

var terms = run.Terms{
	Mode: run.ModeHandoff, Propagation: 100 * time.Millisecond, SafePoint: 20 * time.Second, PreStop: time.Minute, CheckpointVersion: "1",
}

// Ledger is a real ledger on SQLite.
type Ledger struct {
	*Process
	*control.Client
	// Database is the path of its file.
	Database string

	cert []byte
}

// StartLedger starts a ledger with an authority of its own, and returns when it is active.
func StartLedger(ctx context.Context) (*Ledger, error) {
	cert, key, err := pki.Generate(time.Now())
	if err != nil {
		return nil, err
	}
	return StartLedgerAt(ctx, anyPort, cert, key)
}

// StartLedgerAt starts a ledger that serves the controller at an address, and returns when it is active.
func StartLedgerAt(ctx context.Context, address string, cert, key []byte) (*Ledger, error) {
	authority, err := pki.Load(cert, key)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "ledger")
	if err != nil {
		return nil, err
	}
	l := &Ledger{Database: filepath.Join(dir, "ledger.db"), cert: cert}
	if l.Process, err = (part{Database: l.Database, Cert: cert, Key: key}).start(ctx, anyPort, anyPort, address, anyPort); err != nil {
		return nil, err
	}
	l.Client = control.NewClient(l.addresses[controlPort], authority.ControllerTLS())
	return l, Await(ctx, func() error {
		if metrics, err := l.Metrics(ctx); metrics["agentdrain_ledger_active"] != 1 {
			return errors.Join(errors.New("the ledger is not active"), err)
		}
		return nil
	})
}

// Stop kills the ledger, and removes its data.
func (l *Ledger) Stop() {
	l.Process.Stop()
	_ = os.RemoveAll(filepath.Dir(l.Database))
}

// Workload declares a Handoff workload with the resource's defaults, and no pods.
func Workload(name string) run.Declaration {
	return run.Declaration{
		Ref: run.Ref{Namespace: "bench", Name: name}, NamespaceUID: "only",
		Policy: run.Policy{
			Target: "v0", Stable: "v0", Resumes: []string{"1"}, Lease: 10 * time.Second,
			MaxCrashes: 3, Resume: run.ResumeAutomatic, Retention: 168 * time.Hour,
		},
	}
}

// Pod declares a ready pod.
func Pod(uid, revision string) run.PodDeclaration {
	return run.PodDeclaration{UID: uid, Name: uid, Revision: revision, Terms: terms, Ready: true}
}

func (l *Ledger) sidecarOf(pod string) part {
	return part{Pod: pod, Config: podconfig.Config{
		Ledger: l.addresses[podsPort], CA: string(l.cert), HookSecret: pod, Terms: terms, Cleanup: time.Second,
	}}
}

// StartSidecar serves a pod in this process until ctx ends, and returns the address for its agent.
func (l *Ledger) StartSidecar(ctx context.Context, pod string) (string, error) {
	s, err := l.sidecarOf(pod).newSidecar()
	agent, agentErr := listen(ctx, anyPort)
	kubelet, kubeletErr := listen(ctx, anyPort)
	if err := errors.Join(err, agentErr, kubeletErr); err != nil {
		return "", err
	}
	go func() {
		if err := s.Serve(ctx, agent, kubelet); err != nil {
			Log.Error("A sidecar stopped", "pod", pod, "error", err)
		}
	}()
	return agent.Addr().String(), nil
}

// StartSidecarProcess serves a pod in a process of its own, and returns the address for its agent.
func (l *Ledger) StartSidecarProcess(ctx context.Context, pod string) (*Process, string, error) {
	process, err := l.sidecarOf(pod).start(ctx, anyPort, anyPort, anyPort)
	if err != nil {
		return nil, "", err
	}
	return process, process.addresses[agentPort], nil
}
