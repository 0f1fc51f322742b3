package store

import (
	"encoding/json"
	"errors"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
)

// WorkloadID is the ledger's own number for a workload.
type WorkloadID int64

// Key names a run in the store.
type Key struct {
	Workload WorkloadID
	Run      string
}

func (k Key) with(args ...any) []any { return append([]any{int64(k.Workload), k.Run}, args...) }

// Batch collects the writes of one transaction.
type Batch struct {
	statements []Statement
	err        error
}

func (b *Batch) add(sql string, args []any) { b.addSized(Statement{SQL: sql, Args: args}) }

func (b *Batch) addSized(statement Statement) {
	b.statements = append(b.statements, statement)
}

func (b *Batch) record(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		b.err = errors.Join(b.err, err)
	}
	return string(data)
}

// Save writes what has changed of a workload.
func (b *Batch) Save(id WorkloadID, meta *state.Meta, changes state.Changes) {
	workload := int64(id)
	if changes.Meta {
		b.add(`INSERT INTO workloads (id, record) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET record = excluded.record`,
			[]any{workload, b.record(meta)})
	}
	for _, p := range changes.Pods {
		b.add(`INSERT INTO pods (uid, workload, record) VALUES ($1, $2, $3) ON CONFLICT (uid) DO UPDATE SET record = excluded.record`,
			[]any{p.UID, workload, b.record(p)})
	}
	for _, p := range changes.GonePods {
		b.add(`DELETE FROM pods WHERE uid = $1`, []any{p.UID})
	}
	for _, record := range changes.Records {
		b.add(`INSERT INTO drains (workload, seq, record) VALUES ($1, $2, $3)`, []any{workload, record.Seq, b.record(record)})
		b.add(`DELETE FROM drains WHERE workload = $1 AND seq <= $2`, []any{workload, record.Seq - keptDrains})
	}
	for _, entry := range changes.History {
		b.Put(Key{id, entry.Run}, entry.Part(), Pack([]byte(b.record(entry.Transition))))
	}
	for _, turn := range changes.Turns {
		b.saveTurn(id, turn)
	}
	for _, change := range changes.Runs {
		b.saveRun(Key{id, change.ID}, change)
	}
}

const (
	keptDrains = 1000

	updateRun = `UPDATE runs SET epoch = CASE WHEN epoch = $3 THEN CAST($4 AS BIGINT) END, record = $5`
	whereRun  = ` WHERE workload = $1 AND id = $2`
)

func (b *Batch) saveRun(key Key, r state.Change) {
	var ended any
	if r.State.Ended() {
		ended = r.Since.UnixMicro()
	}
	record := b.record(r.Run)
	switch {
	case r.Was == nil:
		b.add(`INSERT INTO runs (workload, id, epoch, record, state, ended, created, thread)
			VALUES ($1, $2, $3, $4, $5, $6, $7, NULLIF($8, ''))`,
			key.with(r.Epoch, record, string(r.State), ended, r.Created.UnixMicro(), r.Key))
	case r.Was.State == r.State && ended == nil:
		// A checkpoint leaves the indexed columns, and so the indexes, alone.
		b.add(updateRun+whereRun, key.with(r.Was.Epoch, r.Epoch, record))
	default:
		b.add(updateRun+`, state = $6, ended = $7`+whereRun, key.with(r.Was.Epoch, r.Epoch, record, string(r.State), ended))
	}
}
