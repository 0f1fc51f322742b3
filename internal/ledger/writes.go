package ledger

import (
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/wire"
)

// applyWrite makes a write that only a run's owner may. Each stores its payload only if the rules take it.
func (tx *txn) applyWrite(w *workload, write run.Write, c *call, reply *wire.Reply) (err error) {
	r := tx.recall(w, c.GetRun())
	var replaced run.Snapshot
	if r != nil {
		replaced = r.Checkpoint
	}
	var outcome run.Outcome
	switch op := c.GetOp().(type) {
	case *wire.Call_Checkpoint:
		outcome, err = w.Checkpoint(write, op.Checkpoint.GetLeave(), tx.now)
	case *wire.Call_Park:
		outcome, err = w.Park(write, op.Park.GetName(), time.Duration(op.Park.GetTimeout()), tx.now)
	case *wire.Call_Finish:
		outcome, err = tx.finish(w, write, c, r)
	case *wire.Call_Intent:
		key := op.Intent.GetKey()
		outcome, err = w.BeginEffect(write, run.Effect{
			Key: key, Recovery: run.Recovery(op.Intent.GetRecovery()), Duration: time.Duration(op.Intent.GetDuration()),
			HasReceipt: r != nil && tx.madeBefore(c, r),
		}, tx.now)
		if err == nil {
			reply.IdempotencyKey = w.IdempotencyKey(r, key)
		}
	case *wire.Call_Receipt:
		key, finding := op.Receipt.GetKey(), run.Finding(op.Receipt.GetOutcome())
		if outcome, err = w.EndEffect(write, key, finding, tx.now); outcome.Fresh && finding == run.Done {
			tx.put(c.key, run.PartReceipt(key), c.keep())
		}
	case *wire.Call_Emit:
		err = tx.emit(w, write, c, r)
	}
	if outcome.Fresh && c.KeepsState() {
		tx.keepState(c, replaced)
		tx.measureCheckpoint(w, c)
	}
	reply.Verdict = string(outcome.Verdict)
	return err
}

func (tx *txn) keepState(c *call, replaced run.Snapshot) {
	tx.batch.Put(c.key, run.PartState, c.keep())
	if !chunked(c.snapshot) {
		tx.dropStateChunks(c.key, replaced)
	}
}

func chunked(state run.Snapshot) bool { return state.Size > wire.InlineLimit }

func (tx *txn) finish(w *workload, write run.Write, c *call, r *run.Run) (run.Outcome, error) {
	end := w.Succeed
	if c.GetFinish().GetFailed() {
		end = w.Fail
	}
	outcome, err := end(write, tx.now)
	if !outcome.Fresh {
		return outcome, err
	}
	tx.put(c.key, run.PartResult, c.keep())
	// Nothing resumes a run that has succeeded.
	if r.State == run.Succeeded && r.Checkpoints > 0 {
		tx.batch.Remove(c.key, run.PartState)
		tx.dropStateChunks(c.key, r.Checkpoint)
	}
	return outcome, nil
}

func (tx *txn) emit(w *workload, write run.Write, c *call, r *run.Run) error {
	fresh, err := w.Emit(write, c.GetEmit().GetFirst(), c.GetEmit().GetEvents())
	if len(fresh) == 0 {
		return err
	}
	events := make([]store.Event, len(fresh))
	for i, data := range fresh {
		events[i] = store.Event{N: r.Stream.Last - int64(len(fresh)-1-i), Data: data}
	}
	tx.appendEvents(c.key, events)
	return nil
}
