//go:build unix

// Package local runs the real ledger and sidecar in one process, with no cluster. It stands
// for the controller and the kubelet: each start is a new pod, which takes the last one's runs.
package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentdrain/agentdrain/internal/ledger"
	"github.com/agentdrain/agentdrain/internal/ledger/controllerrpc"
	"github.com/agentdrain/agentdrain/internal/ledger/pki"
	"github.com/agentdrain/agentdrain/internal/ledger/server"
	"github.com/agentdrain/agentdrain/internal/local/keeper"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
)

// Workload is the one workload, as the runs API names it.
var Workload = run.Ref{Namespace: "local", Name: "agent"}

const (
	// watchInterval is how often the runs are checked for something to warn of.
	watchInterval = time.Second
	// A laptop's sleep must not close the only pod, and there is no other to take its runs.
	endlessLease = 10 * 365 * 24 * time.Hour
)

// Options describe a local pod.
type Options struct {
	Database string
	// Listen is the sidecar's address, and Admin the runs API's, or empty for none.
	Listen, Admin string
	// Grace is the time from SIGTERM to SIGKILL.
	Grace time.Duration
	// Policy needs only the settings of spec.runs.
	Policy run.Policy
	Log    *slog.Logger
}

// Pod is a running ledger and sidecar.
type Pod struct {
	// Address is where the agent finds the sidecar, and AdminAddress where the runs API is.
	Address, AdminAddress string

	options   Options
	uid       string
	settings  run.PodSettings
	agentLock *keeper.Lock
	reporter  *reporter
	control   *controllerrpc.Client
	sidecar   *sidecar.Sidecar
	// closers run in reverse: the sidecar has last words for the ledger.
	closers []func() error
}

// Start returns once the sidecar is listening, and the earlier runs wait for an agent.
func Start(ctx context.Context, options Options) (*Pod, error) {
	p := &Pod{options: options, uid: rand.Text()}
	if err := p.start(ctx); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Pod) start(ctx context.Context) error {
	listeners, err := p.listen(ctx, p.options.Listen, anyPort, anyPort)
	if err != nil {
		return err
	}
	// The ledger's two ports answer only to secrets that never leave this process.
	agent, ports := listeners[0], server.Listeners{Pods: listeners[1], Controller: listeners[2], Runs: newNoPort()}
	p.Address = agent.Addr().String()
	cert, key, err := pki.Generate(time.Now())
	if err != nil {
		return err
	}
	authority, err := pki.Load(cert, key)
	if err != nil {
		return err
	}
	database, err := p.openDatabase(ctx)
	if err != nil {
		return err
	}
	abandoned := p.reporter.running(ctx)
	self := identity{uid: p.uid, token: rand.Text()}
	l := ledger.Start(ledger.Options{Database: database, Listeners: ports, Authority: authority, Reviewer: self, Log: p.options.Log})
	p.closers = append(p.closers, l.Stop)
	if err := l.AwaitReady(ctx); err != nil {
		return err
	}
	margin := p.options.Grace / 10
	preStop := p.options.Grace - p.cleanup() - margin
	p.settings = run.PodSettings{Mode: run.ModeHandoff, SafePoint: preStop, PreStop: preStop, CheckpointVersion: "1"}
	p.control = controllerrpc.NewClient(ports.Controller.Addr().String(), authority.ControllerTLS())
	if err := p.replaceEarlierPods(ctx); err != nil {
		return err
	}
	p.reporter.cutOff(ctx, abandoned, "The last agentdrain-local ended with no drain, which cut runs off in the middle of a step",
		"Stop it with Ctrl-C or SIGTERM, and wait out --grace before any SIGKILL")
	p.sidecar, err = sidecar.New(sidecar.Options{
		Config: podconfig.Config{Ledger: ports.Pods.Addr().String(), CA: string(cert), HookSecret: rand.Text(), Settings: p.settings, Cleanup: p.cleanup()},
		Token:  func() (string, error) { return self.token, nil }, Log: p.options.Log, OutsideCluster: true,
	})
	if err != nil {
		return err
	}
	if err := p.serveAdmin(ctx, l); err != nil {
		return err
	}
	p.background(ctx, p.watch)
	p.background(ctx, func(ctx context.Context) error { return p.sidecar.Serve(ctx, agent, newNoPort()) })
	return nil
}

// cleanup is the part of the grace that the agent has after the drain.
func (p *Pod) cleanup() time.Duration { return p.options.Grace / 5 }

// background serves until Close.
func (p *Pod) background(ctx context.Context, serve func(context.Context) error) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serve(ctx) })
	p.closers = append(p.closers, func() error {
		stop()
		return group.Wait()
	})
}

func (p *Pod) declaration() run.Declaration {
	policy := p.options.Policy
	policy.Target, policy.Stable, policy.Resumes, policy.Lease = "local", "local", []string{p.settings.CheckpointVersion}, endlessLease
	return run.Declaration{Ref: Workload, Policy: policy, Pods: []run.PodDeclaration{
		{UID: p.uid, Name: "local", Revision: policy.Target, Settings: p.settings, Ready: true},
	}}
}

// replaceEarlierPods adds this pod, and says that every earlier one is gone: the locks prove that.
func (p *Pod) replaceEarlierPods(ctx context.Context) error {
	declaration := p.declaration()
	view, err := p.control.Declare(ctx, declaration)
	if err != nil {
		return err
	}
	for _, pod := range view.Pods {
		if pod.UID != p.uid {
			declaration.Gone = append(declaration.Gone, pod.UID)
		}
	}
	_, err = p.control.Declare(ctx, declaration)
	return err
}

// watch warns of runs that cannot go on by themselves, until ctx ends.
func (p *Pod) watch(ctx context.Context) error {
	// An agent's last death can Hold a run.
	defer p.reporter.newlyHeld(ctx)
	for {
		p.reporter.newlyHeld(ctx)
		// The same declaration again changes nothing. The ledger logs its own failures.
		if view, err := p.control.Declare(ctx, p.declaration()); err == nil {
			p.reporter.newlyUnhandled(ctx, view.Unhandled, p.sidecar.Handlers())
			p.reporter.newlyHung(view.Hung)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(watchInterval):
		}
	}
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
	web := &http.Server{Handler: sidecar.RefuseForeign(l.RunsAPI()), ReadHeaderTimeout: 10 * time.Second}
	p.closers = append(p.closers, web.Close)
	go func() { _ = web.Serve(listeners[0]) }()
	return nil
}

// Drain does what a pod's preStop hooks do: it returns when every run has checkpointed, or had
// its time to, or ctx has ended. It fences the runs that are left, and says which they were.
func (p *Pod) Drain(ctx context.Context) {
	// The ledger fences late runs by itself when the time is over, so they are listed well before.
	firstHalf, cancel := context.WithTimeout(ctx, p.settings.PreStop/2)
	defer cancel()
	p.sidecar.Drain(firstHalf)
	late := p.reporter.running(ctx)
	p.sidecar.Drain(ctx)
	advice := fmt.Sprintf("A step has %s of --grace %s to reach a checkpoint: raise --grace to give it more", p.settings.PreStop, p.options.Grace)
	if ctx.Err() != nil {
		advice = "A second Ctrl-C, or the agent's exit, ends the wait before --grace is over"
	}
	// From here on a run cannot fail because its tool is signalled.
	ended := p.declaration()
	ended.Pods[0].Ended = true
	if _, err := p.control.Declare(context.WithoutCancel(ctx), ended); err != nil {
		p.options.Log.Warn("Could not record the end of the drain; the next start will", "error", err)
	}
	p.reporter.cutOff(ctx, late, "The stop cut runs off in the middle of a step", advice)
}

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
		return "", server.ErrBadToken
	}
	return i.uid, nil
}

// Allow asks only for a header, which a web page or a URL-fetching tool does not send.
func (identity) Allow(_ context.Context, token string, _ run.Ref, _ server.Right) error {
	if token == "" {
		return run.Errorf(run.CodeUnauthenticated, "send the header Agentdrain-Token, with any value")
	}
	return nil
}

func (identity) NamespaceUID(context.Context, string) (string, error) { return "", nil }
