package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/run"
)

// Load reads everything that the ledger keeps in memory.
func (s Store) Load(ctx context.Context) (map[WorkloadID]*state.Image, error) {
	images := map[WorkloadID]*state.Image{}
	err := errors.Join(
		records(ctx, s, `SELECT id, record FROM workloads`, func(id WorkloadID, meta *state.Meta) {
			images[id] = &state.Image{Meta: *meta, Ended: map[run.State]int{}}
		}),
		records(ctx, s, `SELECT workload, record FROM pods ORDER BY uid`, func(id WorkloadID, p *state.Pod) {
			if image := images[id]; image != nil {
				image.Pods = append(image.Pods, p)
			}
		}),
		records(ctx, s, `SELECT r.workload, r.record FROM workloads w CROSS JOIN runs r
			WHERE r.workload = w.id AND r.state IN ('Pending', 'Running', 'Parked', 'Held')`, func(id WorkloadID, r *state.Run) {
			if image := images[id]; image != nil {
				image.Live = append(image.Live, r)
			}
		}),
		records(ctx, s, fmt.Sprintf(`SELECT d.workload, d.record FROM drains d
			JOIN (SELECT workload, max(seq) AS seq FROM drains GROUP BY workload) latest
			ON d.workload = latest.workload AND d.seq > latest.seq - %d ORDER BY d.seq`, run.MaxRecords),
			func(id WorkloadID, record *run.DrainRecord) {
				if image := images[id]; image != nil {
					image.Records = append(image.Records, *record)
				}
			}),
		s.countEnded(ctx, images),
	)
	if err != nil {
		return nil, fmt.Errorf("loading the ledger: %w", err)
	}
	return images, nil
}

// countEnded also finds the latest time that each workload has stored. If the clock has stepped back, new runs are
// still ordered after that.
func (s Store) countEnded(ctx context.Context, images map[WorkloadID]*state.Image) error {
	return s.each(ctx, `SELECT workload, state, count(*), max(created),
		coalesce((SELECT max(ended) FROM runs WHERE workload = counted.workload AND ended IS NOT NULL), 0)
		FROM runs AS counted GROUP BY workload, state`, nil, func(rows *sql.Rows) error {
		var (
			id             WorkloadID
			state          run.State
			count          int
			created, ended int64
		)
		err := rows.Scan(&id, &state, &count, &created, &ended)
		image := images[id]
		if image == nil {
			return err
		}
		if state.Ended() {
			image.Ended[state] = count
		}
		if last := time.UnixMicro(max(created, ended)).UTC(); last.After(image.LastMoment) {
			image.LastMoment = last
		}
		return err
	})
}

func records[T any](ctx context.Context, s Store, query string, use func(WorkloadID, *T), args ...any) error {
	return s.each(ctx, query, args, func(rows *sql.Rows) error {
		var (
			id     WorkloadID
			data   sql.RawBytes
			record T
		)
		if err := rows.Scan(&id, &data); err != nil {
			return err
		}
		if err := json.Unmarshal(data, &record); err != nil {
			return err
		}
		use(id, &record)
		return nil
	})
}

// Run reads one run, and returns nil if there is none.
func (s Store) Run(ctx context.Context, key Key) (found *state.Run, err error) {
	err = records(ctx, s, `SELECT workload, record FROM runs`+whereRun, func(_ WorkloadID, r *state.Run) { found = r }, key.with()...)
	return found, err
}
