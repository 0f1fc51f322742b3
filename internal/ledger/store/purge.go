package store

import (
	"context"
	"strings"

	"github.com/agentdrain/agentdrain/internal/ledger/chunk"
	"github.com/agentdrain/agentdrain/internal/ledger/state"
)

// partTables lists the tables that hold a run's parts. Each has the column that tells a run's rows apart, and the
// Weight of one row.
var partTables = [...]struct {
	table, column string
	weight        int
}{{"payloads", "part", 1}, {"chunks", "id", chunk.UsualSize / state.BytesPerWeight}, {"events", "last", 1}}

const ofRun = ` WHERE workload = $1 AND run = $2`

// LongestEnded lists the ended runs that ended first.
func (s Store) LongestEnded(ctx context.Context, workload WorkloadID, limit int) (runs []*state.Run, err error) {
	err = records(ctx, s, `SELECT workload, record FROM runs WHERE workload = $1 AND ended IS NOT NULL ORDER BY ended LIMIT $2`,
		func(_ WorkloadID, r *state.Run) { runs = append(runs, r) }, int64(workload), limit)
	return runs, err
}

// HasParts reports whether anything but its own row is stored for a run.
func (s Store) HasParts(ctx context.Context, key Key) (found bool, err error) {
	var tests []string
	for _, t := range partTables {
		tests = append(tests, `EXISTS (SELECT 1 FROM `+t.table+ofRun+`)`)
	}
	query := `SELECT ` + strings.Join(tests, ` OR `)
	err = s.row(ctx, query, key.with(), &found)
	return found, err
}

// DeleteSomeParts deletes up to a weight of rows from each table of a run's parts.
func (b *Batch) DeleteSomeParts(key Key, weight int) {
	for _, t := range partTables {
		b.add(`DELETE FROM `+t.table+ofRun+` AND `+t.column+` IN (SELECT `+t.column+` FROM `+t.table+ofRun+` LIMIT $3)`, key.with(weight/t.weight))
	}
}

// DeleteRun deletes a run with all its parts.
func (b *Batch) DeleteRun(key Key) {
	for _, t := range partTables {
		b.add(`DELETE FROM `+t.table+ofRun, key.with())
	}
	b.add(`DELETE FROM runs`+whereRun, key.with())
}

// DeleteWorkload deletes a workload that has no run and no pod.
func (b *Batch) DeleteWorkload(id WorkloadID) {
	b.add(`DELETE FROM threads WHERE workload = $1`, []any{int64(id)})
	b.add(`DELETE FROM drains WHERE workload = $1`, []any{int64(id)})
	b.add(`DELETE FROM workloads WHERE id = $1`, []any{int64(id)})
}

// MoveRun gives a run, with all its parts, to another workload.
func (b *Batch) MoveRun(key Key, to WorkloadID) {
	for _, t := range partTables {
		b.add(`UPDATE `+t.table+` SET workload = $3`+ofRun, key.with(int64(to)))
	}
	b.add(`UPDATE runs SET workload = $3`+whereRun, key.with(int64(to)))
}
