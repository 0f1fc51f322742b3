package engine

import (
	"cmp"
	"slices"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

// lookAhead makes all the reads that these calls will need in one round trip, because the loop waits for each.
// Only calls that turn out to be repeats need a second round trip.
func (tx *txn) lookAhead(calls []*call) {
	var places, repeats []store.Place
	for _, c := range calls {
		w := tx.workloads[c.key.Workload]
		if w == nil || c.invalid != nil {
			continue
		}
		r := w.Run(c.key.Run)
		if r == nil {
			places = append(places, store.Place{Key: c.key})
			continue
		}
		for _, part := range c.partsToCheck(r) {
			places = append(places, store.Place{Key: c.key, Part: part})
		}
	}
	tx.lookUp(places...)
	for _, c := range calls {
		switch intent := c.GetIntent(); {
		case c.GetCreate() != nil && tx.found[store.Place{Key: c.key}] != nil:
			repeats = append(repeats, store.Place{Key: c.key, Part: run.PartInput})
		case intent.GetFingerprint() != "" && tx.found[store.Place{Key: c.key, Part: run.PartReceipt(intent.GetKey())}] != nil:
			repeats = append(repeats, store.Place{Key: c.key, Part: run.PartFingerprint(intent.GetKey())})
		}
	}
	tx.lookUp(repeats...)
}

// partsToCheck names the parts that would show this call to have been made before.
func (c *call) partsToCheck(r *state.Run) []string {
	question := cmp.Or(c.GetAsk().GetKey(), c.GetAnswer().GetKey(), c.GetReopen().GetKey())
	switch {
	case c.GetCreate() != nil:
		return []string{run.PartInput}
	case c.GetIntent() != nil && r.Effects > 0:
		return []string{run.PartReceipt(c.GetIntent().GetKey())}
	case c.GetSignal() != nil && r.Signals > 0:
		return []string{c.signal().Part()}
	case question != "" && r.Questions.Asked > 0:
		return []string{run.PartQuestion(question), run.PartAnswer(question)}
	default:
		return nil
	}
}

// lookUpRuns is lookAhead for a command that is about to recall many runs.
func (tx *txn) lookUpRuns(w *workload, ids []string) {
	places := make([]store.Place, len(ids))
	for i, id := range ids {
		places[i].Key = store.Key{Workload: w.id, Run: id}
	}
	tx.lookUp(places...)
}

// lookUp reads places into tx.found. They stay valid until the commit, because nobody else writes.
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

// recall returns a live run from memory, or an ended one from the store. It returns nil if there is no such run.
func (tx *txn) recall(w *workload, id string) *state.Run {
	if r := w.Run(id); r != nil {
		return r
	}
	r, err := tx.find(store.Place{Key: store.Key{Workload: w.id, Run: id}}).Run()
	tx.err = cmp.Or(tx.err, err)
	if r != nil {
		w.Recall(r)
	}
	return r
}

// stored returns a part as this transaction has left it, or nil.
func (tx *txn) stored(key store.Key, part string) store.Payload {
	place := store.Place{Key: key, Part: part}
	if payload, changed := tx.written[place]; changed {
		return payload
	}
	return store.Payload(tx.find(place))
}

func (tx *txn) has(key store.Key, part string) bool { return tx.stored(key, part) != nil }

// compare says whether a call's body is the one that its run has under this part.
func (tx *txn) compare(c *call, part string) state.Earlier {
	switch payload := tx.stored(c.key, part); {
	case payload == nil:
		return state.NoneEarlier
	case digest(payload.Content()) == c.snapshot.Digest:
		return state.SameAsEarlier
	default:
		return state.DiffersFromEarlier
	}
}

// put stores a part, and keeps it at hand until the store can show it.
func (tx *txn) put(key store.Key, part string, payload store.Payload) {
	tx.written[store.Place{Key: key, Part: part}] = payload
	tx.batch.Put(key, part, payload)
}

func (tx *txn) remove(key store.Key, part string) {
	tx.written[store.Place{Key: key, Part: part}] = nil
	tx.batch.Remove(key, part)
}
