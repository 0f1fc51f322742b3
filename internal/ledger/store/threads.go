package store

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"math"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/run"
)

// Thread is what is kept of a thread apart from its runs. It outlives them.
type Thread struct {
	Bookmark string
	// Expired says that the last turn to succeed has been removed.
	Expired bool
}

const whereThread = ` WHERE workload = $1 AND hash = $2`

// threadRow names a thread by a hash, since a key is the user's text and must go with its runs.
func threadRow(workload WorkloadID, key string, more ...any) []any {
	sum := sha256.Sum256([]byte(key))
	return append([]any{int64(workload), base64.RawURLEncoding.EncodeToString(sum[:16])}, more...)
}

// Thread returns the zero Thread for one that has left nothing.
func (s Store) Thread(ctx context.Context, workload WorkloadID, key string) (thread Thread, err error) {
	err = s.row(ctx, `SELECT bookmark, expired <> 0 FROM threads`+whereThread, threadRow(workload, key), &thread.Bookmark, &thread.Expired)
	return thread, err
}

// Previous returns the ID of the last stored run of r's thread to succeed before it, or "".
func (s Store) Previous(ctx context.Context, workload WorkloadID, r *state.Run) (id string, err error) {
	before := int64(math.MaxInt64)
	if r.State.Ended() {
		before = r.Since.UnixMicro()
	}
	err = s.row(ctx, `SELECT id FROM runs WHERE workload = $1 AND thread = $2 AND ended < $3
		AND state || '' = 'Succeeded' ORDER BY ended DESC LIMIT 1`, []any{int64(workload), r.Key, before}, &id)
	return id, err
}

// Overtaken reports whether another turn of an ended run's thread has run, and has ended after it. Only the
// goroutine that commits may call it.
func (t *Term) Overtaken(ctx context.Context, workload WorkloadID, r *state.Run) (overtaken bool, err error) {
	query := Statement{
		SQL:  `SELECT EXISTS (SELECT 1 FROM runs WHERE workload = $1 AND thread = $2 AND ended > $3 AND epoch > 0)`,
		Args: []any{int64(workload), r.Key, r.Since.UnixMicro()},
	}
	err = t.writer.Ask(ctx, Query{query, &overtaken})
	return overtaken, err
}

func (b *Batch) saveTurn(workload WorkloadID, turn state.EndedTurn) {
	if turn.Bookmark != "" {
		b.add(`INSERT INTO threads (workload, hash, bookmark, expired) VALUES ($1, $2, $3, 0)
			ON CONFLICT (workload, hash) DO UPDATE SET bookmark = excluded.bookmark`, threadRow(workload, turn.Key, turn.Bookmark))
	}
	switch {
	case turn.ClearsBookmark:
		b.add(`DELETE FROM threads`+whereThread, threadRow(workload, turn.Key))
	case turn.Succeeded:
		b.add(`UPDATE threads SET expired = 0`+whereThread+` AND expired <> 0`, threadRow(workload, turn.Key))
	}
}

// ExpireTurn must come before any part of an ended run is deleted. If the run is the last of its
// thread to succeed, the next turn is then told so, and is not given an older result or none.
func (b *Batch) ExpireTurn(workload WorkloadID, r *state.Run) {
	if r.Key == "" || r.State != run.Succeeded {
		return
	}
	b.add(`INSERT INTO threads (workload, hash, bookmark, expired) SELECT CAST($1 AS BIGINT), CAST($2 AS TEXT), '', 1
		WHERE NOT EXISTS (SELECT 1 FROM runs WHERE workload = $1 AND thread = $3 AND ended > $4 AND state || '' = 'Succeeded')
		ON CONFLICT (workload, hash) DO UPDATE SET expired = 1`, threadRow(workload, r.Key, r.Key, r.Since.UnixMicro()))
}

// HasThreads reports whether any of a workload's threads has left something.
func (s Store) HasThreads(ctx context.Context, workload WorkloadID) (found bool, err error) {
	err = s.row(ctx, `SELECT EXISTS (SELECT 1 FROM threads WHERE workload = $1)`, []any{int64(workload)}, &found)
	return found, err
}

// DeleteSomeThreads forgets up to limit of a workload's threads.
func (b *Batch) DeleteSomeThreads(workload WorkloadID, limit int) {
	b.add(`DELETE FROM threads WHERE workload = $1 AND hash IN (SELECT hash FROM threads WHERE workload = $1 LIMIT $2)`, []any{int64(workload), limit})
}

// MoveThreads gives a workload's threads to another, except those that the other has too.
func (b *Batch) MoveThreads(from, to WorkloadID) {
	b.add(`UPDATE threads SET workload = $2 WHERE workload = $1
		AND NOT EXISTS (SELECT 1 FROM threads AS theirs WHERE theirs.workload = $2 AND theirs.hash = threads.hash)`, []any{int64(from), int64(to)})
}
