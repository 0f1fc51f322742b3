package ledger

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/pki"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/wire"
)

const (
	reloadDelay = 200 * time.Millisecond
	// settleTime lets the evictions of a node drain reach the agents' pods after the ledger's own.
	settleTime = 2 * time.Second
)

// Options are a Ledger's dependencies.
type Options struct {
	Database  store.Database
	Authority *pki.Authority
	Reviewer  Reviewer
	Log       *slog.Logger
	// Host is where a standby reaches this ledger. It defaults to loopback.
	Host string
	// Gate defaults to one that admits any database.
	Gate Gate
}

// Ledger serves sidecars and the controller.
type Ledger struct {
	Options
	engine  atomic.Pointer[engine]
	standby standby
	// refusing says that the Gate last refused the database.
	refusing atomic.Bool
}

// New returns a Ledger that does nothing until Serve.
func New(options Options) *Ledger {
	if options.Gate == nil {
		options.Gate = openGate{}
	}
	return &Ledger{Options: options}
}

// Active reports whether this ledger is the writer, and has loaded its state.
func (l *Ledger) Active() bool { return l.engine.Load() != nil }

var errUnavailable = run.Errorf(run.CodeUnavailable, "the ledger or its database is unavailable")

func (l *Ledger) active() (*engine, error) {
	if e := l.engine.Load(); e != nil {
		return e, nil
	}
	return nil, errUnavailable
}

// Listeners are the ledger's ports: for sidecars, the controller, and the admin API.
type Listeners struct{ Pods, Control, Admin net.Listener }

// holdHeapFloor keeps a small heap from being collected every few hundred checkpoints, which
// the runtime has no setting for. The bytes are never touched, and so are not resident.
var holdHeapFloor = sync.OnceValue(func() []byte { return make([]byte, 24<<20) })

// Serve answers until ctx ends.
func (l *Ledger) Serve(ctx context.Context, listeners Listeners) error {
	holdHeapFloor()
	candidate := store.Candidate{Address: listeners.addresses(cmp.Or(l.Host, "127.0.0.1")), Follow: func(leader string) {
		if l.standby.follow(leader) && leader != "" {
			l.Log.Info("Standing by", "active", leader)
		}
	}}
	listeners = listeners.behind(&l.standby)
	rpc := grpc.NewServer(
		grpc.Creds(credentials.NewTLS(l.Authority.LedgerTLS())),
		grpc.StaticStreamWindowSize(wire.Window), grpc.StaticConnWindowSize(4*wire.Window),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 30 * time.Second}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second}),
	)
	wire.RegisterLedgerServer(rpc, &podAPI{ledger: l})
	control, admin := l.webServer(l.controlAPI()), l.webServer(l.AdminAPI())
	// The API server's proxy would show a certificate that is not ours.
	admin.TLSConfig.ClientAuth = tls.NoClientCert
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return ignore(rpc.Serve(listeners.Pods), grpc.ErrServerStopped) })
	group.Go(func() error { return ignore(control.ServeTLS(listeners.Control, "", ""), http.ErrServerClosed) })
	group.Go(func() error { return ignore(admin.ServeTLS(listeners.Admin, "", ""), http.ErrServerClosed) })
	group.Go(func() error {
		defer control.Close()
		defer admin.Close()
		defer rpc.Stop()
		return l.lead(ctx, candidate)
	})
	return group.Wait()
}

func (l *Ledger) webServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler: l.hangUpIfInactive(handler), TLSConfig: l.Authority.LedgerTLS(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(l.Log.Handler(), slog.LevelDebug),
	}
}

// hangUpIfInactive makes a client dial again, since a standby forwards only new connections.
func (l *Ledger) hangUpIfInactive(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !l.Active() {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

// lead serves one term after another.
func (l *Ledger) lead(ctx context.Context, candidate store.Candidate) error {
	for logged := (time.Time{}); ; {
		err := l.serveTerm(ctx, candidate)
		if errors.Is(err, store.ErrNewerSchema) {
			return err
		}
		if ctx.Err() == nil && time.Since(logged) > 5*time.Second {
			logged = time.Now()
			l.Log.Error("This ledger cannot write; checkpoints wait until one can", "error", err)
		}
		delay := reloadDelay
		if errors.Is(err, ErrWrongDatabase) {
			delay = refusalDelay
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(delay):
		}
	}
}

func (l *Ledger) serveTerm(ctx context.Context, candidate store.Candidate) (err error) {
	if err := l.admit(ctx); err != nil {
		return err
	}
	ctx, depose := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	// A check that outlived its term could admit the ledger while the next term's refuses it.
	defer watching.Wait()
	defer depose(nil)
	watching.Go(func() { l.watchGate(ctx, depose) })
	term, err := store.Begin(ctx, l.Database, candidate)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer func() { err = errors.Join(err, term.End()) }()
	if err := l.Gate.Confirm(ctx); err != nil {
		return err
	}
	go func() {
		select {
		case <-term.Lost():
			depose(errors.New("it has lost the writer's lock"))
		case <-ctx.Done():
		}
	}()
	e, err := loadEngine(ctx, term, l.Log)
	if err != nil {
		return err
	}
	l.engine.Store(e)
	defer l.engine.Store(nil)
	err = e.run(ctx)
	return cmp.Or(context.Cause(ctx), err)
}

// Linger returns once no pod that is being evicted needs this ledger to hand off its runs.
func (l *Ledger) Linger(ctx context.Context) {
	for wait := settleTime; l.Active(); wait = tickInterval {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if e := l.engine.Load(); e == nil || !e.evicting(ctx) {
			return
		}
	}
}

func (e *engine) evicting(ctx context.Context) bool {
	evicting, _ := ask(ctx, e, func(*txn) (bool, error) {
		for _, w := range e.workloads {
			if w.Evicting() {
				return true, nil
			}
		}
		return false, nil
	})
	return evicting
}

// Health serves the kubelet's probes. A ledger is ready if it can serve, or forward to one that does.
func (l *Ledger) Health() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if l.refusing.Load() {
			http.Error(w, ErrWrongDatabase.Error(), http.StatusServiceUnavailable)
		} else if _, leader := l.standby.target(0); !l.Active() && leader == "" {
			http.Error(w, "no ledger is active", http.StatusServiceUnavailable)
		}
	})
	return mux
}
