package testbed

import (
	"context"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentdrain/agentdrain/api/runsapi"
	"github.com/agentdrain/agentdrain/internal/ledger"
	"github.com/agentdrain/agentdrain/internal/ledger/controllerrpc"
	"github.com/agentdrain/agentdrain/internal/ledger/pki"
	"github.com/agentdrain/agentdrain/internal/ledger/server"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/ledger/store/sqlite"
	"github.com/agentdrain/agentdrain/internal/run"
)

// LedgerOptions are all optional.
type LedgerOptions struct {
	// Reviewer defaults to one that believes Token.
	Reviewer server.Reviewer
	// CertPEM and KeyPEM default to a new authority.
	CertPEM, KeyPEM []byte
	// Open defaults to a SQLite file that lasts for the test.
	Open func() (store.Database, error)
	// Gate, if it is set, makes the gate of each database that is opened.
	Gate func(store.Database) ledger.Gate
}

// Ledger is a real ledger whose addresses and data survive Stop and Start.
type Ledger struct {
	LedgerOptions
	Server    *ledger.Ledger
	Authority *pki.Authority
	// These stand in front of its ports.
	Pods, Control, Admin *Relay
	Client               *controllerrpc.Client
	// Stop ends the ledger at once.
	Stop func()

	t T
}

// StartLedger starts a ledger that stops with the test.
func StartLedger(t T, options LedgerOptions) *Ledger {
	t.Helper()
	l := &Ledger{LedgerOptions: options, t: t, Pods: NewRelay(t, ""), Control: NewRelay(t, ""), Admin: NewRelay(t, "")}
	var err error
	if l.CertPEM == nil {
		l.CertPEM, l.KeyPEM, err = pki.Generate(time.Now())
		Must(t, err)
	}
	l.Authority, err = pki.Load(l.CertPEM, l.KeyPEM)
	Must(t, err)
	if options.Reviewer == nil {
		l.Reviewer = trustingReviewer{}
	}
	if l.Open == nil {
		path := filepath.Join(t.TempDir(), "ledger.db")
		l.Open = func() (store.Database, error) { return sqlite.Open(path) }
	}
	l.Client = controllerrpc.NewClient(l.Control.Address(), l.Authority.ControllerTLS())
	l.Start()
	return l
}

// Start starts the ledger again after Stop, and returns when it is active or standing by.
func (l *Ledger) Start() {
	l.t.Helper()
	listeners := l.launch()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	Must(l.t, l.Server.AwaitReady(ctx))
	l.point(listeners)
}

// StartUnready is Start for a ledger that may never be ready. Its ports can be reached at once.
func (l *Ledger) StartUnready() {
	l.t.Helper()
	l.point(l.launch())
}

// Ready is the answer to the kubelet's readiness probe.
func (l *Ledger) Ready() bool { return l.Server.CheckReady() == nil }

func (l *Ledger) launch() server.Listeners {
	l.t.Helper()
	database, err := l.Open()
	Must(l.t, err)
	listeners := server.Listeners{Pods: listen(l.t), Controller: listen(l.t), Runs: listen(l.t)}
	options := ledger.Options{Database: database, Listeners: listeners, Authority: l.Authority, Reviewer: l.Reviewer, Log: Log()}
	if l.Gate != nil {
		options.Gate = l.Gate(database)
	}
	started := ledger.Start(options)
	l.Server = started
	l.Stop = background(l.t, func(ctx context.Context) error {
		<-ctx.Done()
		return started.Stop()
	})
	return listeners
}

func (l *Ledger) point(listeners server.Listeners) {
	l.Pods.Point(listeners.Pods.Addr().String())
	l.Control.Point(listeners.Controller.Addr().String())
	l.Admin.Point(listeners.Runs.Addr().String())
}

// Await polls a condition, and ends the test if it stays false.
func Await(t T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// Token is what the default Reviewer takes as proof of a pod.
func Token(podUID string) string { return "pod:" + podUID }

type trustingReviewer struct{}

func (trustingReviewer) PodOf(_ context.Context, token string) (string, error) {
	if uid, ok := strings.CutPrefix(token, Token("")); ok {
		return uid, nil
	}
	return "", server.ErrBadToken
}

// NamespaceUID knows no namespace.
func (trustingReviewer) NamespaceUID(context.Context, string) (string, error) { return "", nil }

func (trustingReviewer) Allow(context.Context, string, run.Ref, server.Right) error { return nil }

// CallAdmin calls the runs API. verb may carry a query.
func (l *Ledger) CallAdmin(ctx context.Context, token, method string, workload run.Ref, verb, body string) (status int, reply string) {
	l.t.Helper()
	url := "https://" + l.Admin.Address() + runsapi.Prefix + workload.String() + "/" + verb
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	Must(l.t, err)
	request.Header.Set(runsapi.TokenHeader, token)
	request.Close = true
	response, err := (&http.Transport{TLSClientConfig: l.Authority.ControllerTLS()}).RoundTrip(request)
	Must(l.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Must(l.t, err)
	return response.StatusCode, string(text)
}
