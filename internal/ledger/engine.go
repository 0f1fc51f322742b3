package ledger

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	tickInterval = 50 * time.Millisecond
	// A gap of stallAfter between ticks means that the ledger or its disk stood still,
	// and one of outageAfter that sidecars may have given up on their connections.
	stallAfter  = 500 * time.Millisecond
	outageAfter = 3 * time.Second

	queueLength      = 4096
	maxBatchCommands = 1024
	maxBatchBytes    = 1 << 20
	// Once a slice has kept a command waiting, slices take at most half of the time for yieldFor.
	yieldFor = 30 * time.Millisecond
)

// command runs on the engine's goroutine. It must not block on anything but the store.
type command func(*txn)

// task is a command in a queue.
type task struct {
	load
	command
}

// load is the calls that a command will execute, and about how much it will store.
type load struct {
	calls []*call
	bytes int
}

// engine is one term of the ledger. Its fields belong to its goroutine, except where noted.
type engine struct {
	term *store.Term
	log  *slog.Logger
	// bulk is for the slices of large work. They share no transaction with the commands, which so
	// wait for at most one of theirs.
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

// workload is a run.Workload with the ledger's own bookkeeping.
type workload struct {
	*run.Workload
	id     store.WorkloadID
	meters *meters
	// news has not yet been told to the controller, which was last told at toldAt.
	news   run.News
	toldAt time.Time
}

func loadEngine(ctx context.Context, term *store.Term, log *slog.Logger) (*engine, error) {
	images, err := term.Load(ctx)
	if err != nil {
		return nil, err
	}
	e := &engine{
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

func (e *engine) add(id store.WorkloadID, image run.Image, now time.Time) *workload {
	w := &workload{Workload: run.Restore(image, now), id: id, meters: newMeters(image.Meta.Ref)}
	e.workloads[id], e.lastID = w, max(e.lastID, id)
	if !w.Hidden {
		e.byRef[w.Ref] = w
	}
	return w
}

// run is the commit loop. Commands queue while it waits for the disk, and so share the next wait.
func (e *engine) run(ctx context.Context) error {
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
			// Where every commit is slow, a few more slices cost the small writes little.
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
func (e *engine) commitWith(ctx context.Context, first task, queue <-chan task, others int) error {
	tasks, total := []task{first}, load{slices.Clone(first.calls), first.bytes}
	for n := min(len(queue), others); n > 0 && total.bytes < maxBatchBytes; n-- {
		next := <-queue
		tasks, total = append(tasks, next), load{append(total.calls, next.calls...), total.bytes + next.bytes}
	}
	tx := &txn{engine: e, ctx: ctx, now: time.Now(), found: map[store.Place]store.Found{}, written: map[store.Place]store.Payload{}}
	tx.lookAhead(total.calls)
	for _, t := range tasks {
		t.command(tx)
	}
	return tx.commit()
}

func (e *engine) tick(tx *txn) {
	var pause time.Duration
	if gap := tx.now.Sub(e.lastTick); gap > outageAfter {
		pause = gap + run.OutageGrace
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

// post queues a command without waiting for its commit.
func (e *engine) post(ctx context.Context, c command) error {
	return e.postTo(ctx, e.commands, task{command: c})
}

func (e *engine) postTo(ctx context.Context, queue chan<- task, t task) error {
	select {
	case queue <- t:
		return nil
	case <-e.stopped:
		return errUnavailable
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ask runs a function on the engine, and returns its result once its changes are committed.
func ask[T any](ctx context.Context, e *engine, question func(*txn) (T, error)) (T, error) {
	return askBy(ctx, e, func(c command) error { return e.post(ctx, c) }, question)
}

// askInBulk is ask for a slice of large work.
func askInBulk[T any](ctx context.Context, e *engine, question func(*txn) (T, error)) (T, error) {
	return askBy(ctx, e, func(c command) error { return e.postTo(ctx, e.bulk, task{load{bytes: sliceBytes}, c}) }, question)
}

// inBulk is askInBulk with no question.
func (e *engine) inBulk(ctx context.Context, c command) error {
	_, err := askInBulk(ctx, e, c.asQuestion)
	return err
}

func (c command) asQuestion(tx *txn) (none struct{}, _ error) {
	c(tx)
	return none, nil
}

// askWithin is ask for a workload's load, within that workload's share of the queue.
func askWithin[T any](ctx context.Context, e *engine, id store.WorkloadID, l load, question func(*txn) (T, error)) (T, error) {
	return askBy(ctx, e, func(c command) error { return e.postCalls(ctx, id, l, c) }, question)
}

func askBy[T any](ctx context.Context, e *engine, post func(command) error, question func(*txn) (T, error)) (none T, err error) {
	var (
		result    T
		refusal   error
		committed = make(chan struct{})
	)
	err = post(func(tx *txn) {
		result, refusal = question(tx)
		tx.then(func() { close(committed) })
	})
	if err != nil {
		return none, err
	}
	select {
	case <-committed:
		return result, refusal
	case <-e.stopped:
		return none, errUnavailable
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
