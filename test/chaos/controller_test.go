package chaos_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
	"github.com/agentdrain/agentdrain/test/chaos/history"
	"github.com/agentdrain/agentdrain/test/testbed"
)

const (
	replicas = 3
	lease    = 1500 * time.Millisecond
	// afterlife keeps a closed pod's processes going, as a node does that is cut off.
	afterlife  = 3 * time.Second
	hookSecret = "hook"
)

var (
	workload = run.Ref{Namespace: "chaos", Name: "agent"}
	settings = run.PodSettings{
		Mode: run.ModeHandoff, Propagation: 100 * time.Millisecond, SafePoint: time.Second, PreStop: 2 * time.Second, CheckpointVersion: "1",
	}
	policy = run.Policy{
		Target: "v1", Stable: "v1", Resumes: []string{"1"}, Lease: lease, DrainTimeout: 5 * time.Second,
		MaxCrashes: 3, Resume: run.ResumeAutomatic, Retention: 168 * time.Hour,
	}
)

// The sidecar's ports.
const (
	loopbackPort = iota
	kubeletPort
	sidecarPorts
)

type pod struct {
	name           string
	sidecar, agent *process
	// uplink stands between the sidecar and the ledgers.
	uplink *testbed.Relay
	// These are what the controller will say of it next.
	drain, ended atomic.Bool
	// serving and closedAt belong to the controller.
	serving  bool
	closedAt time.Time
}

func (p *pod) kill() {
	p.sidecar.stop()
	p.agent.stop()
}

func (w *world) livePods() []*pod {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.pods)
}

// controller stands for the real one and the kubelet: it keeps up the replicas, and deletes closed pods.
type controller struct {
	*world
	created int
	all     []*pod
	gone    []string
}

func (c *controller) reconcile(ctx context.Context) {
	serving, emptying := 0, c.emptying.Load()
	for _, p := range c.all {
		if p.serving {
			serving++
		}
	}
	for ; serving < replicas && !emptying; serving++ {
		c.create()
	}
	declaration := run.Declaration{Ref: workload, NamespaceUID: "only", Policy: policy, Gone: c.gone}
	for _, p := range c.all {
		d := run.PodDeclaration{UID: p.name, Name: p.name, Revision: policy.Target, Settings: settings, Ready: true, Ended: p.ended.Load()}
		if p.drain.Load() || emptying {
			d.Drain = run.ReasonScaleDown
		}
		declaration.Pods = append(declaration.Pods, d)
	}
	if view, err := c.control.Declare(ctx, declaration); err == nil {
		c.gone = nil
		c.follow(view)
	}
}

func (c *controller) follow(view *run.View) {
	var live []*pod
	for _, seen := range view.Pods {
		i := slices.IndexFunc(c.all, func(p *pod) bool { return p.name == seen.UID })
		if i < 0 {
			c.gone = append(c.gone, seen.UID)
			continue
		}
		switch p := c.all[i]; {
		case seen.Phase != run.Closed:
			p.serving, live = seen.Phase == run.Accepting, append(live, p)
		case p.closedAt.IsZero():
			p.serving, p.closedAt = false, time.Now()
			c.record(history.Event{Kind: history.Closed, Pod: p.name})
		case time.Since(p.closedAt) > afterlife:
			p.kill()
			for _, relay := range append([]*testbed.Relay{p.uplink}, p.sidecar.fronts...) {
				relay.Close()
			}
			c.all = slices.Delete(c.all, i, i+1)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pods = live
}

func (c *controller) create() {
	c.created++
	p := &pod{name: fmt.Sprint("pod-", c.created), serving: true, uplink: testbed.NewRelay(c.t, c.service[podsPort].Address())}
	config, err := json.Marshal(podconfig.Config{
		Ledger: p.uplink.Address(), CA: string(c.certPEM), HookSecret: hookSecret, Settings: settings, Cleanup: time.Second,
	})
	if err != nil {
		c.t.Error(err)
	}
	p.sidecar = c.start("sidecar", p.name, sidecarPorts, podconfig.Env+"="+string(config))
	p.agent = c.start("agent", p.name, 0, "AGENTDRAIN_ADDRESS="+p.sidecar.fronts[loopbackPort].Address(), "DESTINATION="+c.destination.url)
	c.all = append(c.all, p)
}
