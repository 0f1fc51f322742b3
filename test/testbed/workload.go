package testbed

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

// Workload stands for the controller, in tests that have no API server.
type Workload struct {
	// Settings are given to each new pod.
	Settings run.PodSettings

	ledger *Ledger
	t      T

	mu          sync.Mutex
	declaration run.Declaration
}

// Pod is a declared pod with a real sidecar.
type Pod struct {
	*Sidecar
	UID      string
	workload *Workload
}

var podSerial atomic.Int64

// NewWorkload declares a Handoff workload at revision v1, with the defaults of the resource.
func (l *Ledger) NewWorkload(t T, name string, adjust ...func(*run.Policy)) *Workload {
	w := &Workload{
		ledger: l, t: t,
		Settings: run.PodSettings{
			Mode: run.ModeHandoff, Propagation: 100 * time.Millisecond, SafePoint: 20 * time.Second,
			PreStop: time.Minute, CheckpointVersion: "1",
		},
		declaration: run.Declaration{
			Ref: run.Ref{Namespace: "test", Name: name}, NamespaceUID: "first",
			Policy: run.Policy{
				Target: "v1", Stable: "v1", Resumes: []string{"1"}, Lease: 10 * time.Second,
				MaxCrashes: 3, Resume: run.ResumeAutomatic, Retention: 168 * time.Hour,
			},
		},
	}
	w.Declare(func(d *run.Declaration) {
		for _, f := range adjust {
			f(&d.Policy)
		}
	})
	return w
}

// Declare changes the declaration, and sends it until the ledger answers.
func (w *Workload) Declare(change func(*run.Declaration)) (view *run.View) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.declaration)
	Await(w.t, "the ledger to take a declaration", func() bool {
		view, _ = w.ledger.Client.Declare(context.Background(), w.declaration)
		return view != nil
	})
	return view
}

// Lease is the policy's.
func (w *Workload) Lease() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.declaration.Policy.Lease
}

// View is the ledger's account now.
func (w *Workload) View() *run.View { return w.Declare(func(*run.Declaration) {}) }

// DeclarePod declares a ready pod of the target revision, and returns its UID and its sidecar's configuration.
func (w *Workload) DeclarePod() (string, podconfig.Config) {
	uid := fmt.Sprintf("pod-%d", podSerial.Add(1))
	w.Declare(func(d *run.Declaration) {
		d.Pods = append(d.Pods, run.PodDeclaration{UID: uid, Name: uid, Revision: d.Policy.Target, Settings: w.Settings, Ready: true})
	})
	return uid, podconfig.Config{
		Ledger: w.ledger.Pods.Address(), CA: string(w.ledger.CertPEM), HookSecret: "secret-of-" + uid,
		Settings: w.Settings, Cleanup: 4 * time.Second,
	}
}

// StartPod starts a pod with a sidecar and no agent.
func (w *Workload) StartPod(adjust ...func(*podconfig.Config)) *Pod {
	uid, config := w.DeclarePod()
	for _, f := range adjust {
		f(&config)
	}
	return &Pod{UID: uid, workload: w, Sidecar: StartSidecar(w.t, config, Token(uid))}
}

// StartAgentPod starts a pod with one process, and returns when it is ready.
func (w *Workload) StartAgentPod(handlers map[string]agentdrain.Handler) (*Pod, *Agent) {
	pod := w.StartPod()
	agent := pod.StartAgent(handlers)
	Await(w.t, "the pod to be ready", pod.Ready)
	return pod, agent
}

// DeclarePodChange changes what the controller says of one pod.
func (w *Workload) DeclarePodChange(uid string, change func(*run.PodDeclaration)) *run.View {
	return w.Declare(func(d *run.Declaration) {
		change(&d.Pods[slices.IndexFunc(d.Pods, func(pod run.PodDeclaration) bool { return pod.UID == uid })])
	})
}

// DeclareGone says that a pod's object is gone.
func (w *Workload) DeclareGone(uid string) {
	w.Declare(func(d *run.Declaration) {
		d.Pods = slices.DeleteFunc(d.Pods, func(pod run.PodDeclaration) bool { return pod.UID == uid })
		d.Gone = append(d.Gone, uid)
	})
}

// Declare changes what the controller says of the pod.
func (p *Pod) Declare(change func(*run.PodDeclaration)) { p.workload.DeclarePodChange(p.UID, change) }

// Drain starts a planned drain.
func (p *Pod) Drain() { p.Declare(func(d *run.PodDeclaration) { d.Drain = run.ReasonRollout }) }

// View is the ledger's account of the pod.
func (p *Pod) View() run.PodView {
	pods := p.workload.View().Pods
	return pods[slices.IndexFunc(pods, func(pod run.PodView) bool { return pod.UID == p.UID })]
}

// AwaitRecord waits for the pod to be closed.
func (p *Pod) AwaitRecord() (record run.DrainRecord) {
	p.t.Helper()
	Await(p.t, "the drain record of "+p.UID, func() bool {
		return slices.ContainsFunc(p.workload.View().Records, func(r run.DrainRecord) bool {
			record = r
			return r.Pod == p.UID
		})
	})
	return record
}
