package chaos_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/controllerrpc"
	"github.com/agentdrain/agentdrain/internal/ledger/pki"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/test/chaos/history"
	"github.com/agentdrain/agentdrain/test/testbed"
)

const (
	onSQLite   = "sqlite"
	onPostgres = "postgres"
	// patience only ends a world that is stuck. It is several times a lease with its outage grace.
	patience = 3 * time.Minute
)

// The ledger's ports.
const (
	podsPort = iota
	controlPort
	adminPort
	ledgerPorts
)

// world is a database, its ledgers and one workload.
type world struct {
	t              *testing.T
	program, files string
	seed           uint64
	background     sync.WaitGroup
	// Every process reads lifeline, reports its events to reports, and logs to log.
	lifeline, reports, log *os.File
	events                 chan []history.Event

	certPEM  []byte
	postgres *testbed.Postgres
	// restarting is held while Postgres is down.
	restarting sync.Mutex
	ledgers    []*process
	// databaseLines stand between each ledger and Postgres, and service in front of all ledgers.
	databaseLines, service []*testbed.Relay
	control                *controllerrpc.Client
	admin                  *http.Client
	destination            *destination

	// quiet ends the new runs, and emptying the new pods.
	quiet, emptying atomic.Bool
	stopOperator    func()
	// stuck says that one wait has run out, so the rest do not begin.
	stuck bool

	mu   sync.Mutex
	pods []*pod
}

func newWorld(t *testing.T, program, store string, seed uint64) *world {
	w := &world{t: t, program: program, seed: seed, files: filepath.Join(*out, strings.ReplaceAll(t.Name(), "/", "-"))}
	w.startRecording()
	w.destination = newDestination(w)
	w.startLedgers(store)
	w.every(t.Context(), 100*time.Millisecond, (&controller{world: w}).reconcile)
	ctx, cancel := context.WithCancel(t.Context())
	operating := w.every(ctx, 100*time.Millisecond, newOperator(w).tend)
	w.stopOperator = func() { cancel(); <-operating }
	t.Cleanup(w.background.Wait)
	w.await("a first run", func() bool {
		runs, _ := w.list(t.Context(), "state=Succeeded")
		return len(runs) > 0
	})
	return w
}

func (w *world) startRecording() {
	testbed.Must(w.t, os.MkdirAll(*out, 0o750))
	log, logErr := os.Create(w.files + ".log")
	lifeline, held, lifelineErr := os.Pipe()
	reported, reports, reportsErr := os.Pipe()
	testbed.Must(w.t, errors.Join(logErr, lifelineErr, reportsErr))
	w.log, w.lifeline, w.reports, w.events = log, lifeline, reports, make(chan []history.Event, 1)
	w.t.Cleanup(func() {
		for _, file := range []*os.File{log, lifeline, held, reports} {
			_ = file.Close()
		}
	})
	go func() {
		defer reported.Close()
		var events []history.Event
		decoder := json.NewDecoder(reported)
		for e := (history.Event{}); decoder.Decode(&e) == nil && e.Kind != ""; e = (history.Event{}) {
			events = append(events, e)
		}
		w.events <- events
		_, _ = io.Copy(io.Discard, reported)
	}()
}

// record puts an event in the agents' pipe. One with no Kind ends the history.
func (w *world) record(e history.Event) {
	if err := json.NewEncoder(w.reports).Encode(e); err != nil && w.t.Context().Err() == nil {
		w.t.Error(err)
	}
}

func (w *world) startLedgers(store string) {
	certPEM, keyPEM, err := pki.Generate(time.Now())
	testbed.Must(w.t, err)
	authority, err := pki.Load(certPEM, keyPEM)
	testbed.Must(w.t, err)
	w.certPEM = certPEM
	start := func(name, database string) {
		w.ledgers = append(w.ledgers, w.start("ledger", name, ledgerPorts, "DATABASE="+database, "CA_CERT="+string(certPEM), "CA_KEY="+string(keyPEM)))
	}
	if store == onSQLite {
		start("only", filepath.Join(w.t.TempDir(), "ledger.db"))
	} else {
		w.postgres = testbed.StartPostgres(w.t)
		database, address := w.postgres.NewDatabase(w.t), w.postgres.Line.Address()
		for _, name := range []string{"first", "second"} {
			line := testbed.NewRelay(w.t, address)
			w.databaseLines = append(w.databaseLines, line)
			start(name, strings.Replace(database, address, line.Address(), 1))
		}
	}
	for range ledgerPorts {
		w.service = append(w.service, testbed.NewRelay(w.t, ""))
	}
	// Like a Service, it leads a new connection to either ledger, and is slow to learn of a death.
	random := w.random("service")
	w.every(w.t.Context(), 50*time.Millisecond, func(context.Context) {
		for port, relay := range w.service {
			relay.Point(w.ledgers[random.IntN(len(w.ledgers))].fronts[port].Address())
		}
	})
	w.control = controllerrpc.NewClient(w.service[controlPort].Address(), authority.ControllerTLS())
	w.admin = &http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{TLSClientConfig: authority.ControllerTLS()}}
}

// random gives each purpose a sequence of its own, so that timing does not change what it draws.
func (w *world) random(purpose string) *rand.Rand {
	var stream uint64
	for _, letter := range []byte(purpose) {
		stream = 31*stream + uint64(letter)
	}
	return rand.New(rand.NewPCG(w.seed, stream)) //nolint:gosec // It must repeat.
}

func (w *world) every(ctx context.Context, interval time.Duration, step func(context.Context)) (ended <-chan struct{}) {
	done := make(chan struct{})
	w.background.Go(func() {
		defer close(done)
		for ; ctx.Err() == nil; sleep(ctx, interval) {
			step(ctx)
		}
	})
	return done
}

func (w *world) await(what string, condition func() bool) {
	for deadline := time.Now().Add(patience); !condition() && !w.stuck; time.Sleep(100 * time.Millisecond) {
		if w.stuck = time.Now().After(deadline); w.stuck {
			w.t.Errorf("gave up waiting for %s", what)
		}
	}
}

// settle lets the runs end, drains every pod, and returns the history.
func (w *world) settle() *history.History {
	ctx := w.t.Context()
	w.quiet.Store(true)
	atRest := func() bool {
		live, err := w.list(ctx, "state=Pending&state=Running&state=Parked")
		return err == nil && len(live) == 0
	}
	w.await("the runs to end", atRest)
	w.stopOperator()
	w.await("the runs that the operator last set going", atRest)
	w.emptying.Store(true)
	w.await("the pods to close", func() bool { return len(w.livePods()) == 0 })
	w.record(history.Event{})
	h := &history.History{Events: <-w.events, Runs: map[string]run.Info{}, Results: map[string]string{}}
	var runs []run.Info
	w.await("the ledger's account", func() bool {
		var err error
		runs, err = w.list(ctx, "")
		return err == nil && w.get(ctx, "drains?limit=1000", &h.Drains) == nil
	})
	for _, info := range runs {
		if h.Runs[info.ID] = info; info.State == run.Succeeded {
			w.await("the result of "+info.ID, func() bool {
				result, err := w.call(ctx, http.MethodGet, "read?part=result&run="+info.ID, "")
				h.Results[info.ID] = string(result)
				return err == nil
			})
		}
	}
	return h
}
