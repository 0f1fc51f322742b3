// Package local runs the real ledger and sidecar in one process, with no cluster. It stands
// for the controller and the kubelet: each start is a new pod, which takes the last one's runs.
package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentdrain/agentdrain/internal/control"
	"github.com/agentdrain/agentdrain/internal/ledger"
	"github.com/agentdrain/agentdrain/internal/ledger/sqlite"
	"github.com/agentdrain/agentdrain/internal/pki"
	"github.com/agentdrain/agentdrain/internal/podconfig"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar"
)

// Workload is the one workload, as the admin API names it.
var Workload = run.Ref{Namespace: "local", Name: "agent"}

const (
	anyPort = "127.0.0.1:0"
	// lockPatience lets a process that has just been killed release the file.
	lockPatience = 3 * time.Second
	// A laptop's sleep must not close the only pod, and there is no other to take its runs.
	endlessLease = 10 * 365 * 24 * time.Hour
)

// Options describe a local pod.
type Options struct {
	Database string
	// Listen is the sidecar's address, and Admin the admin API's, or empty for none.
	Listen, Admin string
	// Grace is the time from SIGTERM to SIGKILL.
	Grace time.Duration
	// Policy needs only the settings of spec.runs.
	Policy run.Policy
	Log    *slog.Logger
}

// Pod is a running ledger and sidecar.
type Pod struct {
	// Address is where the agent finds the sidecar, and AdminAddress where the admin API is.
	Address, AdminAddress string

	options Options
	sidecar *sidecar.Sidecar
	// closers run in reverse: the sidecar has last words for the ledger.
	closers []func() error
}

// Start returns once the sidecar is listening, and the earlier runs wait for an agent.
func Start(ctx context.Context, options Options) (*Pod, error) {
	p := &Pod{options: options}
	if err := p.start(ctx); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Pod) start(ctx context.Context) error {
	listeners, err := p.listen(ctx, p.options.Listen, anyPort, anyPort, anyPort, anyPort)
	if err != nil {
		return err
	}
	agent, kubelet, ports := listeners[0], listeners[1], ledger.Listeners{Pods: listeners[2], Control: listeners[3], Admin: listeners[4]}
	p.Address = agent.Addr().String()
	cert, key, err := pki.Generate(time.Now())
	if err != nil {
		return err
	}
	authority, err := pki.Load(cert, key)
	if err != nil {
		return err
	}
	self := identity{uid: rand.Text(), token: rand.Text()}
	l, err := p.startLedger(ctx, ledger.Options{Authority: authority, Reviewer: self, Log: p.options.Log}, ports)
	if err != nil {
		return err
	}
	cleanup, margin := p.options.Grace/5, p.options.Grace/10
	preStop := p.options.Grace - cleanup - margin
	terms := run.Terms{Mode: run.ModeHandoff, SafePoint: preStop, PreStop: preStop, CheckpointVersion: "1"}
	if err := p.declare(ctx, control.NewClient(ports.Control.Addr().String(), authority.ControllerTLS()), self.uid, terms); err != nil {
		return err
	}
	p.sidecar, err = sidecar.New(sidecar.Options{
		Config: podconfig.Config{Ledger: ports.Pods.Addr().String(), CA: string(cert), HookSecret: rand.Text(), Terms: terms, Cleanup: cleanup},
		Token:  func() (string, error) { return self.token, nil }, Log: p.options.Log,
	})
	if err != nil {
		return err
	}
	p.background(ctx, func(ctx context.Context) error { return p.sidecar.Serve(ctx, agent, kubelet) })
	return p.serveAdmin(ctx, l)
}

// listen refuses any address but loopback, since nothing here asks who is calling.
func (p *Pod) listen(ctx context.Context, addresses ...string) (listeners []net.Listener, err error) {
	for _, address := range addresses {
		resolved, err := net.ResolveTCPAddr("tcp", address)
		if err == nil && !resolved.IP.IsLoopback() {
			err = fmt.Errorf("%s is not a loopback address, and whoever reaches it can read every run", address)
		}
		if err != nil {
			return nil, err
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(resolved.IP.String(), strconv.Itoa(resolved.Port)))
		if err != nil {
			return nil, err
		}
		p.closers = append(p.closers, func() error { _ = listener.Close(); return nil })
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

// background serves until Close. Its channel is closed if it ends sooner.
func (p *Pod) background(ctx context.Context, serve func(context.Context) error) <-chan struct{} {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serve(ctx) })
	p.closers = append(p.closers, func() error {
		stop()
		return group.Wait()
	})
	return ctx.Done()
}

func (p *Pod) startLedger(ctx context.Context, options ledger.Options, ports ledger.Listeners) (*ledger.Ledger, error) {
	database, err := sqlite.Open(p.options.Database)
	if err != nil {
		return nil, err
	}
	p.closers = append(p.closers, database.Close)
	// A ledger would wait for the file, and retry a bad one, for ever. A person wants to be told.
	if err := database.Check(ctx, lockPatience); err != nil {
		return nil, err
	}
	options.Database = database
	l := ledger.New(options)
	failed := p.background(ctx, func(ctx context.Context) error { return l.Serve(ctx, ports) })
	for !l.Active() {
		select {
		case <-failed:
			return nil, errors.New("the ledger did not start")
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(2 * time.Millisecond):
		}
	}
	return l, nil
}

// declare adds this pod, and says that every earlier one is gone: its lock on the file proves that.
func (p *Pod) declare(ctx context.Context, client *control.Client, uid string, terms run.Terms) error {
	policy := p.options.Policy
	policy.Target, policy.Stable, policy.Resumes, policy.Lease = "local", "local", []string{terms.CheckpointVersion}, endlessLease
	declaration := run.Declaration{Ref: Workload, Policy: policy, Pods: []run.PodDeclaration{
		{UID: uid, Name: "local", Revision: policy.Target, Terms: terms, Ready: true},
	}}
	view, err := client.Declare(ctx, declaration)
	if err != nil {
		return err
	}
	for _, pod := range view.Pods {
		if pod.UID != uid {
			declaration.Gone = append(declaration.Gone, pod.UID)
		}
	}
	if view.Held.Count > 0 {
		p.options.Log.Warn("Some runs are Held, and wait for the admin API (--admin)", "runs", view.Held.Count)
	}
	_, err = client.Declare(ctx, declaration)
	return err
}

func (p *Pod) serveAdmin(ctx context.Context, l *ledger.Ledger) error {
	if p.options.Admin == "" {
		return nil
	}
	listeners, err := p.listen(ctx, p.options.Admin)
	if err != nil {
		return err
	}
	p.AdminAddress = listeners[0].Addr().String()
	server := &http.Server{Handler: l.AdminAPI(), ReadHeaderTimeout: 10 * time.Second}
	p.closers = append(p.closers, server.Close)
	go func() { _ = server.Serve(listeners[0]) }()
	return nil
}

// Drain does what a pod's preStop hooks do: it returns when every run has checkpointed, or had its time to.
func (p *Pod) Drain(ctx context.Context) { p.sidecar.Drain(ctx) }

// Close stops the sidecar and the ledger.
func (p *Pod) Close() (err error) {
	for _, closeIt := range slices.Backward(p.closers) {
		err = errors.Join(err, closeIt())
	}
	return err
}

// identity is the Reviewer of a ledger that has one pod.
type identity struct{ uid, token string }

func (i identity) PodOf(_ context.Context, token string) (string, error) {
	if token != i.token {
		return "", ledger.ErrBadToken
	}
	return i.uid, nil
}

// Allow asks only for a header, which a web page or a URL-fetching tool does not send.
func (identity) Allow(_ context.Context, token string, _ run.Ref, _ ledger.Right) error {
	if token == "" {
		return run.Errorf(run.CodeUnauthenticated, "send the header Agentdrain-Token, with any value")
	}
	return nil
}

func (identity) NamespaceUID(context.Context, string) (string, error) { return "", nil }
