package engine

import (
	"context"
	"io"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

// Resolve applies an operator's finding on a mismatch, or on an effect of unknown outcome. The key
// may be empty if there is only one. The body is the receipt of an effect that was done.
func (a Access) Resolve(ctx context.Context, id, key string, finding run.Finding, body io.Reader) (run.Info, error) {
	var info run.Info
	receipt, refusal := &call{who: a.who, key: a.who.key(id)}, run.NotFound(id)
	err := a.engine.commitWithBody(ctx, receipt, body, func(tx *txn) {
		w, _ := tx.podOf(a.who)
		if w == nil {
			return
		}
		if r := tx.recall(w, id); r != nil {
			refusal = tx.resolve(w, r, key, finding, receipt)
			info = r.Info()
		}
	})
	if err != nil {
		return run.Info{}, err
	}
	return info, refusal
}

func (tx *txn) resolve(w *workload, r *state.Run, key string, finding run.Finding, receipt *call) error {
	if mismatch := r.Mismatch; mismatch != nil && r.State == run.Held && (key == "" || key == mismatch.Key) {
		err := w.ResolveMismatch(r, finding, receipt.snapshot.Size, tx.now)
		if err == nil && finding != run.GiveUp {
			tx.forgetFirstUse(receipt.key, *mismatch)
		}
		if err == nil && finding == run.Done {
			// It has no fingerprint, since the agent may word the call in yet another way.
			tx.putReceipt(receipt, mismatch.Key, "")
		}
		return err
	}
	effect, err := w.Resolve(r, key, finding, receipt.snapshot.Size, tx.now)
	if err == nil && finding == run.Done {
		tx.putReceipt(receipt, effect.Key, effect.Fingerprint)
	}
	return err
}

func (tx *txn) forgetFirstUse(key store.Key, mismatch run.Mismatch) {
	parts := [...]string{run.PartReceipt(mismatch.Key), run.PartFingerprint(mismatch.Key)}
	if mismatch.Kind == run.OfQuestion {
		parts = [...]string{run.PartQuestion(mismatch.Key), run.PartAnswer(mismatch.Key)}
	}
	for _, part := range parts {
		tx.remove(key, part)
	}
}
