package engine

import (
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

// applyWrite applies a write of a run's owner. Its payload is stored only if the rules accept the write.
func (tx *txn) applyWrite(w *workload, write state.Write, c *call, reply *ledgerpb.Reply) (err error) {
	r := tx.recall(w, c.GetRun())
	var replaced state.Snapshot
	if r != nil {
		replaced = r.Checkpoint
	}
	var outcome state.Outcome
	switch op := c.GetOp().(type) {
	case *ledgerpb.Call_Checkpoint:
		outcome, err = w.Checkpoint(write, state.SafePoint{
			Leave: op.Checkpoint.GetLeave(), MayWait: op.Checkpoint.GetMayWait(), Busy: op.Checkpoint.GetBusy(),
			Nested: op.Checkpoint.GetNested(), Bookmark: op.Checkpoint.GetBookmark(),
		}, tx.now)
	case *ledgerpb.Call_Yield:
		outcome, err = w.Yield(write, op.Yield.GetLeave(), tx.now)
	case *ledgerpb.Call_Ask:
		outcome, err = tx.askQuestion(w, write, c, r)
	case *ledgerpb.Call_AwaitAnswer:
		outcome, err = w.AwaitAnswer(write, tx.now)
	case *ledgerpb.Call_Reopen:
		outcome, err = tx.reopenQuestion(w, write, c)
	case *ledgerpb.Call_Park:
		outcome, err = w.Park(write, op.Park.GetName(), time.Duration(op.Park.GetTimeout()), tx.now)
	case *ledgerpb.Call_Finish:
		outcome, err = tx.finish(w, write, c, r)
	case *ledgerpb.Call_Intent:
		if outcome, err = tx.beginEffect(w, write, c, r); err == nil {
			reply.IdempotencyKey = w.IdempotencyKey(r, op.Intent.GetKey())
		}
	case *ledgerpb.Call_Receipt:
		outcome, err = tx.endEffect(w, write, c, r)
	case *ledgerpb.Call_Emit:
		err = tx.emit(w, write, c, r)
	}
	if outcome.Fresh && c.KeepsState() {
		tx.keepState(c, replaced)
		tx.recordCheckpoint(w, c)
	}
	reply.Verdict = string(outcome.Verdict)
	return err
}

func (tx *txn) beginEffect(w *workload, write state.Write, c *call, r *state.Run) (state.Outcome, error) {
	op := c.GetIntent()
	effect := state.Effect{
		Key: op.GetKey(), Recovery: run.Recovery(op.GetRecovery()), Duration: time.Duration(op.GetDuration()), Fingerprint: op.GetFingerprint(),
		HasReceipt: r != nil && r.Effects > 0 && tx.has(c.key, run.PartReceipt(op.GetKey())),
	}
	if effect.HasReceipt && effect.Fingerprint != "" {
		effect.ReceiptFingerprint = string(tx.stored(c.key, run.PartFingerprint(effect.Key)).Content())
	}
	return w.BeginEffect(write, effect, tx.now)
}

func (tx *txn) endEffect(w *workload, write state.Write, c *call, r *state.Run) (state.Outcome, error) {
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

func (tx *txn) keepState(c *call, replaced state.Snapshot) {
	tx.batch.Put(c.key, run.PartState, c.keep())
	if !chunked(c.snapshot) {
		tx.dropStateChunks(c.key, replaced)
	}
}

func chunked(state state.Snapshot) bool { return state.Size > ledgerpb.InlineLimit }

func (tx *txn) finish(w *workload, write state.Write, c *call, r *state.Run) (state.Outcome, error) {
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

func (tx *txn) emit(w *workload, write state.Write, c *call, r *state.Run) error {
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
