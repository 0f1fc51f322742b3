package engine_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/ledger/engine"
	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/ledger/store/sqlite"
	"github.com/agentdrain/agentdrain/internal/run"
)

func init() { SetDefaultEventuallyTimeout(time.Minute) }

// disk is a real database whose commits a test can hold up, or fail.
type disk struct {
	store.Database
	// If holding is set, the next commit sends a channel to held, and waits on that for its outcome.
	holding atomic.Bool
	held    chan chan error
}

func (d *disk) Lock(ctx context.Context, candidate store.Candidate) (store.Writer, error) {
	writer, err := d.Database.Lock(ctx, candidate)
	return diskWriter{writer, d}, err
}

type diskWriter struct {
	store.Writer
	disk *disk
}

func (w diskWriter) Commit(ctx context.Context, statements []store.Statement) error {
	if w.disk.holding.CompareAndSwap(true, false) {
		outcome := make(chan error)
		w.disk.held <- outcome
		if err := <-outcome; err != nil {
			return err
		}
	}
	return w.Writer.Commit(ctx, statements)
}

var workload = run.Ref{Namespace: "test", Name: "agent"}

// fixture is an Engine with one workload, which has one pod.
type fixture struct {
	*WithT
	t      *testing.T
	disk   *disk
	engine *engine.Engine
	runs   engine.Access
	// stop ends the term, and returns what Run did.
	stop func() error
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	database, err := sqlite.Open(filepath.Join(t.TempDir(), "ledger.db"))
	f := &fixture{WithT: NewWithT(t), t: t, disk: &disk{Database: database, held: make(chan chan error, 1)}}
	f.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() {
		_ = f.stop()
		_ = database.Close()
	})
	f.beginTerm()
	return f
}

func (f *fixture) beginTerm() {
	ctx, cancel := context.WithCancel(f.t.Context())
	term, err := store.Begin(ctx, f.disk, store.Candidate{})
	f.Expect(err).NotTo(HaveOccurred())
	e, err := engine.Load(ctx, term, slog.New(slog.DiscardHandler))
	f.Expect(err).NotTo(HaveOccurred())
	ended := make(chan error, 1)
	go func() { ended <- e.Run(ctx) }()
	f.engine, f.stop = e, func() error {
		cancel()
		defer func() { _ = term.End() }()
		return <-ended
	}
	f.declare("first")
	f.runs, err = e.AsOperator(ctx, workload, "first")
	f.Expect(err).NotTo(HaveOccurred())
}

// declare gives the workload one pod, whose UID is that of its namespace.
func (f *fixture) declare(namespaceUID string) {
	f.Expect(f.engine.Declare(f.t.Context(), run.Declaration{
		Ref: workload, NamespaceUID: namespaceUID,
		Policy: run.Policy{Target: "v1", Stable: "v1", Lease: time.Hour, MaxCrashes: 3, Retention: time.Hour},
		Pods:   []run.PodDeclaration{{UID: namespaceUID, Revision: "v1", Ready: true, Settings: run.PodSettings{Mode: run.ModeHandoff}}},
	})).Error().NotTo(HaveOccurred())
}

// holdNextCommit calls cause, and returns once a commit is waiting for the outcome that the test will send.
func (f *fixture) holdNextCommit(cause func()) (outcome chan error) {
	f.disk.holding.Store(true)
	cause()
	f.Eventually(f.disk.held).Should(Receive(&outcome))
	return outcome
}

func submission(id, input string) *ledgerpb.Call {
	return &ledgerpb.Call{Run: id, Body: []byte(input), Op: &ledgerpb.Call_Create{Create: &ledgerpb.Create{Handler: "work"}}}
}

func (f *fixture) submit(id, input string) (*ledgerpb.Reply, error) {
	return f.runs.Call(f.t.Context(), submission(id, ""), strings.NewReader(input))
}

// sidecar is the other end of a session.
type sidecar struct {
	ctx   context.Context
	up    chan *ledgerpb.Up
	items chan *ledgerpb.Item
	ended chan error
}

func (s *sidecar) Recv() (*ledgerpb.Up, error) {
	select {
	case up := <-s.up:
		return up, nil
	case <-s.ctx.Done():
		return nil, s.ctx.Err()
	}
}

func (s *sidecar) Send(down *ledgerpb.Down) error {
	for _, item := range down.GetItems() {
		s.items <- item
	}
	return nil
}

func trustToken(_ context.Context, token string) (string, error) { return token, nil }

// connect opens a session of the pod, and returns with its Welcome.
func (f *fixture) connect() (*sidecar, *ledgerpb.Welcome) {
	s := &sidecar{ctx: f.t.Context(), up: make(chan *ledgerpb.Up, 10), items: make(chan *ledgerpb.Item, 100), ended: make(chan error, 1)}
	pod, err := f.engine.AsPod(s.ctx, "first", trustToken)
	f.Expect(err).NotTo(HaveOccurred())
	go func() { s.ended <- pod.Session(s.ctx, s) }()
	return s, f.next(s).GetWelcome()
}

func (f *fixture) next(s *sidecar) (item *ledgerpb.Item) {
	f.Eventually(s.items).Should(Receive(&item))
	return item
}

// offer sends calls together with the report that lets the pod take runs.
func (s *sidecar) offer(calls ...*ledgerpb.Call) {
	s.up <- &ledgerpb.Up{Report: &ledgerpb.Report{Handlers: []string{"work"}}, Calls: calls}
}
