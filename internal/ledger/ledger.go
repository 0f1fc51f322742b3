package ledger

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentdrain/agentdrain/internal/ledger/engine"
	"github.com/agentdrain/agentdrain/internal/ledger/pki"
	"github.com/agentdrain/agentdrain/internal/ledger/server"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
)

const (
	// settleTime lets the evictions of a node drain reach the agents' pods after the ledger's own.
	settleTime = 2 * time.Second
	lingerPoll = 50 * time.Millisecond
	readyPoll  = 2 * time.Millisecond
)

// Options are a Ledger's dependencies.
type Options struct {
	// Database is closed when the ledger stops.
	Database  store.Database
	Listeners server.Listeners
	Authority *pki.Authority
	Reviewer  server.Reviewer
	Log       *slog.Logger
	// Host is where a standby reaches this ledger. It defaults to loopback.
	Host string
	// Gate defaults to one that admits any database.
	Gate Gate
}

// Ledger is a running ledger. It is active, or stands by, or waits for its database.
type Ledger struct {
	*server.Server
	options Options
	engine  atomic.Pointer[engine.Engine]
	// refusing says that the Gate last refused the database.
	refusing atomic.Bool

	stop context.CancelFunc
	// stopped is closed once err is set.
	stopped chan struct{}
	err     error
}

// holdHeapFloor keeps a small heap from being collected every few hundred checkpoints. The runtime
// has no setting for that. The bytes are never touched, so they take no memory.
var holdHeapFloor = sync.OnceValue(func() []byte { return make([]byte, 24<<20) })

// Start serves in the background until Stop. Every program that runs a ledger starts it here.
func Start(options Options) *Ledger {
	holdHeapFloor()
	if options.Gate == nil {
		options.Gate = openGate{}
	}
	ctx, stop := context.WithCancel(context.Background())
	l := &Ledger{options: options, stop: stop, stopped: make(chan struct{})}
	l.Server = server.New(l, options.Authority, options.Reviewer, options.Log)
	go func() {
		defer close(l.stopped)
		l.err = errors.Join(l.run(ctx), options.Database.Close())
	}()
	return l
}

func (l *Ledger) run(ctx context.Context) error {
	candidate := store.Candidate{Address: l.options.Listeners.Addresses(cmp.Or(l.options.Host, "127.0.0.1")), Follow: func(leader string) {
		if l.StandBy(leader) && leader != "" {
			l.options.Log.Info("Standing by", "active", leader)
		}
	}}
	// The ports stay open until the term has ended, so that a standby can take over before clients dial again.
	serving, closePorts := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return l.Serve(serving, l.options.Listeners) })
	group.Go(func() error {
		defer closePorts()
		return l.lead(ctx, candidate)
	})
	return group.Wait()
}

// AwaitReady returns once the ledger is active or standing by, or with the error that has stopped it.
func (l *Ledger) AwaitReady(ctx context.Context) error {
	for l.CheckReady() != nil {
		select {
		case <-l.stopped:
			return cmp.Or(l.err, errors.New("the ledger was stopped"))
		case <-ctx.Done():
			return errors.Join(ctx.Err(), l.CheckReady())
		case <-time.After(readyPoll):
		}
	}
	return nil
}

// Wait returns when the ledger has stopped, with the error that stopped it, if there was one.
func (l *Ledger) Wait() error {
	<-l.stopped
	return l.err
}

// Stop ends the ledger at once, and returns as Wait does.
func (l *Ledger) Stop() error {
	l.stop()
	return l.Wait()
}

// Engine implements server.Ledger.
func (l *Ledger) Engine() (*engine.Engine, error) {
	if e := l.engine.Load(); e != nil {
		return e, nil
	}
	return nil, engine.ErrUnavailable
}

// RefusesDatabase implements server.Ledger.
func (l *Ledger) RefusesDatabase() bool { return l.refusing.Load() }

// Active reports whether this ledger is the writer, and has loaded its state.
func (l *Ledger) Active() bool { return l.engine.Load() != nil }

// Linger returns once no pod that is being evicted needs this ledger to hand off its runs.
func (l *Ledger) Linger(ctx context.Context) {
	for wait := settleTime; l.Active(); wait = lingerPoll {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if e := l.engine.Load(); e == nil || !e.Evicting(ctx) {
			return
		}
	}
}
