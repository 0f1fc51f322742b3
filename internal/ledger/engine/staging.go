package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentdrain/agentdrain/internal/ledger/chunk"
	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	// A slice is how much of a large body one command stores: about 256 KiB, in about sliceTime,
	// so that the small writes behind it hardly wait.
	sliceChunks = 16
	sliceBytes  = sliceChunks * chunk.UsualSize
	sliceTime   = time.Millisecond
	// Deleting sliceDeletions chunks takes about as long as storing a slice.
	sliceDeletions = 2 * sliceChunks
	// slicesAhead is how many slices of one body may be waiting for the engine.
	slicesAhead = 4
)

// staging is the right to add and delete some of a run's chunks over many transactions. It
// belongs to the engine's goroutine.
type staging struct {
	key store.Key
	// ofState says that the chunks belong to a checkpoint. Checkpoints share chunks, so only the latest such
	// staging may touch them.
	ofState bool
	// invalid says that chunks which this staging relies on may have been deleted.
	invalid bool
}

func (tx *txn) beginStaging(key store.Key, ofState bool) *staging {
	for _, other := range tx.stagings[key] {
		other.invalid = other.invalid || ofState && other.ofState
	}
	s := &staging{key: key, ofState: ofState}
	tx.stagings[key] = append(tx.stagings[key], s)
	return s
}

// invalidateStagings must be called whenever a run's parts are deleted or moved.
func (tx *txn) invalidateStagings(key store.Key) {
	for _, s := range tx.stagings[key] {
		s.invalid = true
	}
}

// endStaging deletes the chunks that no part lists. If the term ends first, they go with the
// run's next large checkpoint, or with the run.
func (e *Engine) endStaging(ctx context.Context, s *staging, garbage []store.ChunkID) {
	var commits errgroup.Group
	commits.SetLimit(slicesAhead)
	for ids := range slices.Chunk(garbage, sliceDeletions) {
		commits.Go(func() error {
			return e.inBulk(ctx, func(tx *txn) {
				// A later checkpoint may count on them.
				if !s.ofState || !s.invalid {
					tx.batch.RemoveChunks(s.key, ids)
				}
			})
		})
	}
	_ = commits.Wait()
	_ = e.post(ctx, func(tx *txn) {
		tx.stagings[s.key] = slices.DeleteFunc(tx.stagings[s.key], func(other *staging) bool { return other == s })
		if len(tx.stagings[s.key]) == 0 {
			delete(tx.stagings, s.key)
		}
	})
}

var errOvertaken = run.Errorf(run.CodeUnavailable, "another write of this run overtook this one; send it again")

// stage stores a large body a slice at a time, and then applies its call. Until then the run's
// parts stand untouched.
func (e *Engine) stage(ctx context.Context, c *call, body chunk.Source, apply command) error {
	room, err := e.shares.transfer(ctx, c.who.workload, stagingRoom)
	if err != nil {
		return err
	}
	defer room.shrink(0)
	// From here on, a caller that gives up only stops the reading of the body. We must see how each command ended,
	// to know which chunks are garbage.
	ctx = context.WithoutCancel(ctx)
	s, err := ask(ctx, e, func(tx *txn) (*staging, error) {
		if c.KeepsState() && !tx.owns(c) {
			// The writer does not own the run, so none of its body is stored. It will get its first reply again,
			// or be fenced.
			return &staging{key: c.key, ofState: true, invalid: true}, nil
		}
		return tx.beginStaging(c.key, c.KeepsState()), nil
	})
	if err != nil {
		return err
	}
	var garbage []store.ChunkID
	defer func() { e.endStaging(ctx, s, garbage) }()
	delta, err := e.deltaFor(ctx, s, body)
	if err != nil {
		return err
	}
	last, garbage, err := e.storeSlices(ctx, s, delta)
	if err != nil {
		return err
	}
	size, hashes := delta.Content()
	c.snapshot, c.payload = snapshot(size, hashes), delta.List()
	unused := delta.Unused()
	_, err = askWithin(ctx, e, c.who.workload, load{[]*call{c}, sliceBytes}, func(tx *txn) (none struct{}, _ error) {
		if s.invalid && (!s.ofState || tx.owns(c)) {
			return none, errOvertaken
		}
		apply(tx)
		if c.kept {
			few := min(len(unused), sliceChunks)
			tx.batch.PutChunks(s.key, last)
			tx.batch.RemoveChunks(s.key, unused[:few])
			garbage = unused[few:]
		}
		return none, nil
	})
	return err
}

func (tx *txn) owns(c *call) bool {
	w, p := tx.podOf(c.who)
	if p == nil {
		return false
	}
	_, err := w.Owned(c.write(p))
	return err == nil
}

func (e *Engine) deltaFor(ctx context.Context, s *staging, body chunk.Source) (*store.Delta, error) {
	if !s.ofState {
		return store.PartDelta(body), nil
	}
	stored, err := e.term.StateChunks(ctx, s.key)
	return store.StateDelta(body, stored), err
}

// storeSlices stores all but the last few chunks.
func (e *Engine) storeSlices(ctx context.Context, s *staging, delta *store.Delta) (last []store.Chunk, stored []store.ChunkID, _ error) {
	var commits errgroup.Group
	commits.SetLimit(slicesAhead)
	for {
		chunks, err := delta.Next(sliceChunks)
		if err != nil || len(chunks) < sliceChunks {
			return chunks, stored, cmp.Or(err, commits.Wait())
		}
		for _, c := range chunks {
			stored = append(stored, c.ID)
		}
		commits.Go(func() error {
			return e.inBulk(ctx, func(tx *txn) {
				if !s.invalid {
					tx.batch.PutChunks(s.key, chunks)
				}
			})
		})
	}
}

// dropStateChunks deletes the chunks of a checkpoint that a small one, or nothing, has replaced.
func (tx *txn) dropStateChunks(key store.Key, replaced state.Snapshot) {
	if !chunked(replaced) {
		return
	}
	s, e, ctx := tx.beginStaging(key, true), tx.Engine, tx.ctx
	few := replaced.Size <= sliceBytes
	if few {
		tx.batch.RemoveStateChunks(key)
	}
	tx.then(func() {
		go func() {
			var garbage []store.ChunkID
			if !few {
				garbage, _ = e.term.StateChunks(ctx, key)
			}
			e.endStaging(ctx, s, garbage)
		}()
	})
}

// dropStrayChunks deletes what an earlier ledger had stored of inputs whose runs it never created.
func (e *Engine) dropStrayChunks(ctx context.Context) error {
	strays, err := e.term.StrayChunks(ctx)
	for key, ids := range strays {
		// A run that was created since the query may use these chunks, and so may one that is being uploaded now.
		s, _ := ask(ctx, e, func(tx *txn) (*staging, error) {
			if w := tx.workloads[key.Workload]; len(tx.stagings[key]) > 0 || w != nil && tx.recall(tx.use(w), key.Run) != nil {
				return nil, nil
			}
			return tx.beginStaging(key, true), nil
		})
		if s != nil {
			e.endStaging(ctx, s, ids)
		}
	}
	return err
}
