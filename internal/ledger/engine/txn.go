package engine

import (
	"context"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
)

// txn is the transaction that one turn of the commit loop builds.
type txn struct {
	*Engine
	ctx   context.Context //nolint:containedctx // A txn lives for one turn of the loop.
	now   time.Time
	batch store.Batch
	used  map[*workload]struct{}
	after []func()
	// found caches this transaction's reads. written holds its uncommitted payloads, and nil for those that it has
	// removed.
	found     map[store.Place]store.Found
	written   map[store.Place]store.Payload
	published []publication
	// err is a failed read, which ends the term as a failed write does.
	err error
}

// use marks a workload as one whose changes this transaction must collect.
func (tx *txn) use(w *workload) *workload {
	if tx.used == nil {
		tx.used = map[*workload]struct{}{}
	}
	tx.used[w] = struct{}{}
	return w
}

// then runs f after the commit. Whatever a caller could see must go through it.
func (tx *txn) then(f func()) { tx.after = append(tx.after, f) }

func (tx *txn) commit() error {
	if tx.err != nil {
		return tx.err
	}
	// Assignments go first: a successor starts its run while the old owner hears "stop".
	replies := tx.after
	tx.after = nil
	for w := range tx.used {
		tx.collect(w)
	}
	if err := tx.term.Commit(tx.ctx, &tx.batch); err != nil {
		return err
	}
	for _, p := range tx.published {
		tx.tails.publish(p.key, p.events)
	}
	for _, f := range append(tx.after, replies...) {
		f()
	}
	return nil
}

func (tx *txn) collect(w *workload) {
	changes := w.Flush(tx.now)
	tx.batch.Save(w.id, &w.Meta, changes)
	tx.recordChanges(w, changes.Metrics, changes.Records)
	for _, reset := range changes.Resets {
		tx.appendEvents(store.Key{Workload: w.id, Run: reset.Run}, []store.Event{{N: reset.N, Reset: true, To: reset.To}})
	}
	for _, notice := range changes.Notices {
		if s := tx.sessions[notice.Pod.UID]; s != nil {
			item := noticeItem(w, notice, tx.now)
			tx.attachInput(w, s, item.GetAssignment())
			tx.then(func() { s.outbox.Put(item) })
		}
	}
	for _, change := range changes.Runs {
		if change.State.Ended() {
			tx.announceEnd(store.Key{Workload: w.id, Run: change.ID}, change.Run)
		}
	}
	for _, p := range changes.GonePods {
		delete(tx.byPod, p.UID)
		tx.proofs.Delete(p.Proof)
		if s := tx.sessions[p.UID]; s != nil {
			delete(tx.sessions, p.UID)
			tx.then(func() { close(s.gone) })
		}
	}
	for _, record := range changes.Records {
		tx.then(func() {
			tx.log.Info("A pod is closed", "workload", w.String(), "pod", record.Pod, "reason", record.Reason,
				"admitted", record.Admitted, "handedOff", record.HandedOff, "orphaned", record.Orphaned)
		})
	}
	w.news = max(w.news, changes.News)
	if w.newsIsDue(tx.now) {
		w.news, w.toldAt = state.NoNews, tx.now
		tx.then(func() { tx.controller.publish(w.Ref) })
	}
}

func (w *workload) newsIsDue(now time.Time) bool {
	quiet := now.Sub(w.toldAt)
	return w.news == state.Urgent && quiet >= tickInterval || w.news == state.Routine && quiet >= time.Second
}
