package testbed

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentdrain/agentdrain/internal/admin"
	"github.com/agentdrain/agentdrain/internal/control"
	"github.com/agentdrain/agentdrain/internal/ledger"
	"github.com/agentdrain/agentdrain/internal/ledger/sqlite"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/pki"
	"github.com/agentdrain/agentdrain/internal/run"
)

// LedgerOptions are all optional.
type LedgerOptions struct {
	// Reviewer defaults to one that believes Token.
	Reviewer ledger.Reviewer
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
	Client               *control.Client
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
	l.Client = control.NewClient(l.Control.Address(), l.Authority.ControllerTLS())
	l.Start()
	return l
}

// Start starts the ledger again after Stop, and returns when it is active or standing by.
func (l *Ledger) Start() {
	l.t.Helper()
	listeners := l.launch()
	Await(l.t, "the ledger to be ready", l.Ready)
	l.point(listeners)
}

// StartUnready is Start for a ledger that may never be ready. Its ports can be reached at once.
func (l *Ledger) StartUnready() {
	l.t.Helper()
	l.point(l.launch())
}

// Ready is the answer to the kubelet's readiness probe.
func (l *Ledger) Ready() bool {
	probe := httptest.NewRecorder()
	l.Server.Health().ServeHTTP(probe, httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/readyz", nil))
	return probe.Code == http.StatusOK
}

func (l *Ledger) launch() ledger.Listeners {
	l.t.Helper()
	database, err := l.Open()
	Must(l.t, err)
	options := ledger.Options{Database: database, Authority: l.Authority, Reviewer: l.Reviewer, Log: Log()}
	if l.Gate != nil {
		options.Gate = l.Gate(database)
	}
	server := ledger.New(options)
	listeners := ledger.Listeners{Pods: listen(l.t), Control: listen(l.t), Admin: listen(l.t)}
	l.Server = server
	l.Stop = background(l.t, func(ctx context.Context) error {
		return errors.Join(server.Serve(ctx, listeners), database.Close())
	})
	return listeners
}

func (l *Ledger) point(listeners ledger.Listeners) {
	l.Pods.Point(listeners.Pods.Addr().String())
	l.Control.Point(listeners.Control.Addr().String())
	l.Admin.Point(listeners.Admin.Addr().String())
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
	return "", ledger.ErrBadToken
}

// NamespaceUID knows no namespace.
func (trustingReviewer) NamespaceUID(context.Context, string) (string, error) { return "", nil }

func (trustingReviewer) Allow(context.Context, string, run.Ref, ledger.Right) error { return nil }

// CallAdmin calls the admin API. verb may carry a query.
func (l *Ledger) CallAdmin(ctx context.Context, token, method string, workload run.Ref, verb, body string) (status int, reply string) {
	l.t.Helper()
	url := "https://" + l.Admin.Address() + admin.Prefix + workload.String() + "/" + verb
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	Must(l.t, err)
	request.Header.Set(admin.TokenHeader, token)
	request.Close = true
	response, err := (&http.Transport{TLSClientConfig: l.Authority.ControllerTLS()}).RoundTrip(request)
	Must(l.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Must(l.t, err)
	return response.StatusCode, string(text)
}
