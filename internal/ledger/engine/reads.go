package engine

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

// Body is a part that has been read. A large one holds some of the ledger's memory budget until Close.
type Body struct {
	net.Buffers
	Size int64
	room *transfer
}

// Close gives back the memory that the Body holds.
func (b Body) Close() { b.room.shrink(0) }

// Read returns one part of a run. The caller must close the Body.
func (a Access) Read(ctx context.Context, id, part string) (Body, error) {
	body, room, err := a.engine.readPart(ctx, a.who.key(id), part)
	if err != nil {
		room.shrink(0)
		return Body{}, err
	}
	return Body{net.Buffers(body), body.Size(), room}, nil
}

// AwaitSuccess refuses a run that has not succeeded by the end of the wait. It returns the result
// if it has that at hand. Otherwise the caller must Read it.
func (a Access) AwaitSuccess(ctx context.Context, id string, wait time.Duration) (result []byte, atHand bool, err error) {
	r, err := a.engine.describe(ctx, a.who.key(id), wait)
	if err == nil && r.State != run.Succeeded {
		err = run.Errorf(run.CodeConflict, "run %q is %s", id, r.State)
	}
	result, atHand = r.result.Whole()
	return result, atHand, err
}

// readPart returns a payload and, if it is large, the room that it takes until the caller frees it.
func (e *Engine) readPart(ctx context.Context, key store.Key, part string) (body store.Body, room *transfer, err error) {
	switch part {
	case run.PartPrevious:
		body, room, err = e.readPrevious(ctx, key)
	case run.PartBookmark:
		body, err = e.readBookmark(ctx, key)
	default:
		body, room, err = e.readStoredPart(ctx, key, part)
	}
	if errors.Is(err, store.ErrNoPayload) {
		err = run.Errorf(run.CodeNotFound, "run %q has no %s", key.Run, strings.Join(strings.Fields(part), " "))
	}
	return body, room, err
}

func (e *Engine) readStoredPart(ctx context.Context, key store.Key, part string) (body store.Body, room *transfer, err error) {
	body, err = e.term.Read(ctx, key, part, func(size int64) (err error) {
		room, err = e.shares.transfer(ctx, key.Workload, size)
		return err
	})
	room.shrink(body.Size())
	return body, room, err
}

func (e *Engine) readPrevious(ctx context.Context, key store.Key) (store.Body, *transfer, error) {
	r, err := e.describe(ctx, key, 0)
	if err != nil {
		return nil, nil, err
	}
	previous, err := e.term.Previous(ctx, key.Workload, r.Run)
	if err != nil {
		return nil, nil, err
	}
	body, room, readErr := e.readStoredPart(ctx, store.Key{Workload: key.Workload, Run: previous}, run.PartResult)
	// The thread is read last, so that it shows a removal which came between those two reads.
	thread, err := e.term.Thread(ctx, key.Workload, r.Key)
	if err == nil && thread.Expired && (readErr != nil || !r.State.Ended()) {
		err = &run.Error{Code: run.CodeNotFound, Expired: true, Message: "the last turn of this thread has expired: it was purged, or was past runs.retention"}
	}
	if err != nil {
		room.shrink(0)
		return nil, nil, err
	}
	return body, room, readErr
}

func (e *Engine) readBookmark(ctx context.Context, key store.Key) (store.Body, error) {
	r, err := e.describe(ctx, key, 0)
	if err != nil {
		return nil, err
	}
	thread, err := e.term.Thread(ctx, key.Workload, r.Key)
	if err == nil && thread.Bookmark == "" {
		err = store.ErrNoPayload
	}
	return store.Body{[]byte(thread.Bookmark)}, err
}

// Describe describes a run when it has ended, or when the wait is over. mayReadData is asked only if there is run data to show.
func (a Access) Describe(ctx context.Context, id string, wait time.Duration, mayReadData func() bool) (run.Info, error) {
	e, key := a.engine, a.who.key(id)
	r, err := e.describe(ctx, key, wait)
	if err != nil {
		return run.Info{}, err
	}
	infos, err := e.infosOf(ctx, key.Workload, r.Run)
	if err != nil {
		return run.Info{}, err
	}
	if len(r.Questions.Open) > 0 && mayReadData() {
		err = e.showQuestions(ctx, key, r.Run, &infos[0])
	}
	return infos[0], err
}

// infosOf describes stored runs. Only the engine knows why a Pending one waits.
func (e *Engine) infosOf(ctx context.Context, id store.WorkloadID, runs ...*state.Run) ([]run.Info, error) {
	infos := make([]run.Info, len(runs))
	for i, r := range runs {
		infos[i] = r.Info()
	}
	if !slices.ContainsFunc(runs, func(r *state.Run) bool { return r.State == run.Pending }) {
		return infos, nil
	}
	return askWithin(ctx, e, id, load{}, func(tx *txn) ([]run.Info, error) {
		for i := 0; i < len(infos) && tx.workloads[id] != nil; i++ {
			infos[i] = tx.workloads[id].Explain(infos[i])
		}
		return infos, nil
	})
}
