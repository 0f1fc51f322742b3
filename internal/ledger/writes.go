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
		outcome, err = w.Checkpoint(write, run.SafePoint{
			Leave: op.Checkpoint.GetLeave(), MayWait: op.Checkpoint.GetMayWait(), Busy: op.Checkpoint.GetBusy(),
			Nested: op.Checkpoint.GetNested(), Bookmark: op.Checkpoint.GetBookmark(),
		}, tx.now)
	case *wire.Call_Yield:
		outcome, err = w.Yield(write, op.Yield.GetLeave(), tx.now)
	case *wire.Call_Ask:
		outcome, err = tx.askQuestion(w, write, c, r)
	case *wire.Call_AwaitAnswer:
		outcome, err = w.AwaitAnswer(write, tx.now)
	case *wire.Call_Reopen:
		outcome, err = tx.reopenQuestion(w, write, c)
	case *wire.Call_Park:
		outcome, err = w.Park(write, op.Park.GetName(), time.Duration(op.Park.GetTimeout()), tx.now)
	case *wire.Call_Finish:
		outcome, err = tx.finish(w, write, c, r)
	case *wire.Call_Intent:
		if outcome, err = tx.beginEffect(w, write, c, r); err == nil {
			reply.IdempotencyKey = w.IdempotencyKey(r, op.Intent.GetKey())
		}
	case *wire.Call_Receipt:
		outcome, err = tx.endEffect(w, write, c, r)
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

func (tx *txn) beginEffect(w *workload, write run.Write, c *call, r *run.Run) (run.Outcome, error) {
	op := c.GetIntent()
	effect := run.Effect{
		Key: op.GetKey(), Recovery: run.Recovery(op.GetRecovery()), Duration: time.Duration(op.GetDuration()), Fingerprint: op.GetFingerprint(),
		HasReceipt: r != nil && r.Effects > 0 && tx.has(c.key, run.PartReceipt(op.GetKey())),
	}
	if effect.HasReceipt && effect.Fingerprint != "" {
		effect.ReceiptFingerprint = string(tx.stored(c.key, run.PartFingerprint(effect.Key)).Content())
	}
	return w.BeginEffect(write, effect, tx.now)
}

func (tx *txn) endEffect(w *workload, write run.Write, c *call, r *run.Run) (run.Outcome, error) {
	key, finding, fingerprint := c.GetReceipt().GetKey(), run.Finding(c.GetReceipt().GetOutcome()), ""
	if r != nil {
		fingerprint = r.FingerprintOf(key)
	}
	outcome, err := w.EndEffect(write, key, finding, tx.now)
	if outcome.Fresh && finding == run.Done {
		tx.putReceipt(c, key, fingerprint)
	}
	return outcome, err
}

func (tx *txn) putReceipt(receipt *call, effect, fingerprint string) {
	tx.put(receipt.key, run.PartReceipt(effect), receipt.keep())
	if fingerprint != "" {
		tx.put(receipt.key, run.PartFingerprint(effect), store.Pack([]byte(fingerprint)))
	}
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
