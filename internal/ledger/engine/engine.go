package engine

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	tickInterval = 50 * time.Millisecond
	// A gap of stallAfter between two ticks means that the ledger or its disk stood still. After a gap of
	// outageAfter, sidecars may also have given up on their connections.
	stallAfter  = 500 * time.Millisecond
	outageAfter = 3 * time.Second

	queueLength      = 4096
	maxBatchCommands = 1024
	maxBatchBytes    = 1 << 20
	// Once bulk work has delayed a small write, it may use at most half of the time for the next yieldFor.
	yieldFor = 30 * time.Millisecond
)

// command runs on the engine's goroutine. It must not block on anything but the store.
type command func(*txn)

// task is a command in a queue.
type task struct {
	load
	command
}

// load describes a command in advance: the calls that it will execute, and about how many bytes it will store.
type load struct {
	calls []*call
	bytes int
}

// ErrUnavailable says that there is no Engine, or that it stopped before it could answer. The call may be repeated.
var ErrUnavailable = run.Errorf(run.CodeUnavailable, "the ledger or its database is unavailable")

// Engine is one term of the ledger. Its methods are safe for concurrent use. Its fields belong to
// the goroutine of Run, except where noted.
type Engine struct {
	term *store.Term
	log  *slog.Logger
	// Large uploads and deletions go to bulk, a slice at a time. They commit separately, so a small write waits
	// for at most one of their transactions.
	commands, bulk chan task
	stopped        chan struct{}

	workloads map[store.WorkloadID]*workload
	byRef     map[run.Ref]*workload
	byPod     map[string]*workload
	sessions  map[string]*session
	stagings  map[store.Key][]*staging
	lastID    store.WorkloadID
	lastTick  time.Time

	// These are safe for concurrent use. proofs maps a token's digest to its caller.
	proofs     sync.Map
	endings    watchers[store.Key, ending]
	tails      tails
	controller feed
	shares     shares
}

// workload is a state.Workload with the ledger's own bookkeeping.
type workload struct {
	*state.Workload
	id      store.WorkloadID
	metrics *metrics
	// news is what the controller has yet to hear of. toldAt is when it last heard.
	news   state.News
	toldAt time.Time
}

// Load reads the live state from the store. The Engine answers nothing until Run.
func Load(ctx context.Context, term *store.Term, log *slog.Logger) (*Engine, error) {
	images, err := term.Load(ctx)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		term: term, log: log, commands: make(chan task, queueLength), bulk: make(chan task, queueLength),
		stopped: make(chan struct{}), stagings: map[store.Key][]*staging{},
		workloads: map[store.WorkloadID]*workload{}, byRef: map[run.Ref]*workload{},
		byPod: map[string]*workload{}, sessions: map[string]*session{}, lastTick: time.Now(),
		shares: shares{transfers: semaphore.NewWeighted(transferBudget)},
	}
	live := 0
	for id, image := range images {
		w := e.add(id, *image, e.lastTick)
		for _, p := range image.Pods {
			e.byPod[p.UID] = w
			if p.Proof != "" {
				e.proofs.Store(p.Proof, caller{w.id, p.UID})
			}
		}
		live += len(image.Live)
	}
	log.Info("The ledger is active", "workloads", len(images), "liveRuns", live)
	return e, nil
}

func (e *Engine) add(id store.WorkloadID, image state.Image, now time.Time) *workload {
	w := &workload{Workload: state.Restore(image, now), id: id, metrics: newMetrics(image.Meta.Ref)}
	e.workloads[id], e.lastID = w, max(e.lastID, id)
	if !w.Hidden {
		e.byRef[w.Ref] = w
	}
	return w
}

// Run is the commit loop. It returns when ctx ends or a commit fails, and the Engine is then of no more use.
// Commands queue while it waits for the disk, and so share the next wait.
func (e *Engine) Run(ctx context.Context) error {
	defer close(e.stopped)
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	go e.sweep(ctx)
	var (
		lastDelayed time.Time
		rested      <-chan time.Time
	)
	for bulk := e.bulk; ; {
		var err error
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
			err = e.commitWith(ctx, task{command: e.tick}, e.commands, maxBatchCommands)
		case next := <-e.commands:
			err = e.commitWith(ctx, next, e.commands, maxBatchCommands)
		case next := <-bulk:
			began := time.Now()
			// If every commit is slow anyway, a few more slices in this one hardly delay the small writes.
			err = e.commitWith(ctx, next, bulk, int(e.term.QuickestCommit()/sliceTime))
			if len(e.commands) > 0 {
				lastDelayed = began
			}
			if began.Sub(lastDelayed) < yieldFor {
				bulk, rested = nil, time.After(time.Since(began))
			}
		case <-rested:
			bulk = e.bulk
		}
		if err != nil {
			return err
		}
	}
}

// commitWith makes one transaction of a task and some others that have queued.
func (e *Engine) commitWith(ctx context.Context, first task, queue <-chan task, others int) error {
	tasks, total := []task{first}, load{slices.Clone(first.calls), first.bytes}
	for n := min(len(queue), others); n > 0 && total.bytes < maxBatchBytes; n-- {
		next := <-queue
		tasks, total = append(tasks, next), load{append(total.calls, next.calls...), total.bytes + next.bytes}
	}
	tx := &txn{Engine: e, ctx: ctx, now: time.Now(), found: map[store.Place]store.Found{}, written: map[store.Place]store.Payload{}}
	tx.lookAhead(total.calls)
	for _, t := range tasks {
		t.command(tx)
	}
	return tx.commit()
}

func (e *Engine) tick(tx *txn) {
	var pause time.Duration
	if gap := tx.now.Sub(e.lastTick); gap > outageAfter {
		pause = gap + state.OutageGrace
	} else if gap > stallAfter {
		pause = gap
	}
	e.lastTick = tx.now
	for _, s := range e.sessions {
		s.workload.Heard(s.pod, s.lastHeard(tx.now))
	}
	for _, w := range e.workloads {
		if pause > 0 {
			w.Pause(pause)
		}
		tx.use(w).Tick(tx.now)
	}
}
