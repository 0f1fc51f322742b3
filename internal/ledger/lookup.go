package ledger

import (
	"cmp"
	"slices"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

// lookAhead reads together what the calls would each ask the store for, since every read keeps
// the loop waiting for a round trip.
func (tx *txn) lookAhead(calls []*call) {
	var places []store.Place
	for _, c := range calls {
		w := tx.workloads[c.key.Workload]
		if w == nil || c.invalid != nil {
			continue
		}
		if r := w.Run(c.key.Run); r == nil {
			places = append(places, store.Place{Key: c.key})
		} else if trace := c.trace(r); trace != "" {
			places = append(places, store.Place{Key: c.key, Part: trace})
		}
	}
	tx.lookUp(places...)
}

// lookUpRuns is lookAhead for a command that is about to recall many runs.
func (tx *txn) lookUpRuns(w *workload, ids []string) {
	places := make([]store.Place, len(ids))
	for i, id := range ids {
		places[i].Key = store.Key{Workload: w.id, Run: id}
	}
	tx.lookUp(places...)
}

// lookUp fills tx.found, which holds good until the commit since nobody else writes.
func (tx *txn) lookUp(places ...store.Place) {
	places = slices.DeleteFunc(places, func(place store.Place) bool {
		_, known := tx.found[place]
		return known
	})
	if len(places) == 0 || tx.err != nil {
		return
	}
	var found []store.Found
	found, tx.err = tx.term.Find(tx.ctx, places)
	for i, place := range places {
		tx.found[place] = found[i]
	}
}

func (tx *txn) find(place store.Place) store.Found {
	tx.lookUp(place)
	return tx.found[place]
}

// recall returns a run, from the store if it has ended, or nil.
func (tx *txn) recall(w *workload, id string) *run.Run {
	if r := w.Run(id); r != nil {
		return r
	}
	r, err := tx.find(store.Place{Key: store.Key{Workload: w.id, Run: id}}).Run()
	if tx.err = cmp.Or(tx.err, err); r != nil {
		w.Recall(r)
	}
	return r
}

// trace names the part that an effect or a signal would have left, had it been made before.
// It is empty if there can be none.
func (c *call) trace(r *run.Run) string {
	switch {
	case c.GetIntent() != nil && r.Effects > 0:
		return run.PartReceipt(c.GetIntent().GetKey())
	case c.GetSignal() != nil && r.Signals > 0:
		return run.Signal{Name: c.GetSignal().GetName(), ID: c.GetSignal().GetId()}.Part()
	default:
		return ""
	}
}

// madeBefore reports whether the call's effect has a receipt, or its signal has been stored.
func (tx *txn) madeBefore(c *call, r *run.Run) bool {
	place := store.Place{Key: c.key, Part: c.trace(r)}
	return place.Part != "" && (tx.written[place] != nil || tx.find(place).Exists())
}

// put stores a part, and keeps it at hand until the store can show it.
func (tx *txn) put(key store.Key, part string, payload store.Payload) {
	tx.written[store.Place{Key: key, Part: part}] = payload
	tx.batch.Put(key, part, payload)
}
