package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/run"
)

// Filter picks runs, the newest first.
type Filter struct {
	States []run.State
	Key    string
	// Before is a time of creation, in Unix microseconds.
	Before int64
	Limit  int
}

// Runs lists a workload's runs.
func (s Store) Runs(ctx context.Context, workload WorkloadID, filter Filter) (runs []*state.Run, err error) {
	args := []any{int64(workload), filter.Before, filter.Limit}
	condition := `state = $%d`
	if filter.Key != "" {
		// A thread is short, so its index is the one to use.
		args, condition = append(args, filter.Key), `thread = $4 AND state || '' = $%d`
	}
	// Each state's runs are in order in one index, so no more than a page of each is read.
	var parts []string
	for _, each := range slices.Compact(slices.Sorted(slices.Values(filter.States))) {
		args = append(args, string(each))
		parts = append(parts, fmt.Sprintf(`SELECT * FROM (SELECT workload, record, created FROM runs
			WHERE workload = $1 AND created < $2 AND `+condition+` ORDER BY created DESC LIMIT $3) AS page%[1]d`, len(args)))
	}
	query := `SELECT workload, record FROM (` + strings.Join(parts, " UNION ALL ") + `) AS pages ORDER BY created DESC LIMIT $3`
	err = records(ctx, s, query, func(_ WorkloadID, r *state.Run) { runs = append(runs, r) }, args...)
	return runs, err
}

// Drains lists a workload's latest drain records, the newest first.
func (s Store) Drains(ctx context.Context, workload WorkloadID, limit int) (drains []*run.DrainRecord, err error) {
	err = records(ctx, s, `SELECT workload, record FROM drains WHERE workload = $1 ORDER BY seq DESC LIMIT $2`,
		func(_ WorkloadID, record *run.DrainRecord) { drains = append(drains, record) }, int64(workload), limit)
	return drains, err
}

// History lists a run's latest transitions, the oldest first.
func (s Store) History(ctx context.Context, key Key) (history []run.Transition, err error) {
	err = s.each(ctx, `SELECT data FROM payloads`+ofRun+` AND part > $3 AND part < $4`,
		key.with(run.PartHistory, run.PartHistory+"~"), func(rows *sql.Rows) error {
			var stored []byte
			if err := rows.Scan(&stored); err != nil {
				return err
			}
			record, err := Payload(stored).unpack()
			history = append(history, run.Transition{})
			return cmp.Or(err, json.Unmarshal(record, &history[len(history)-1]))
		})
	slices.SortFunc(history, func(a, b run.Transition) int { return cmp.Compare(a.N, b.N) })
	return history, err
}
