package store

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/agentdrain/agentdrain/internal/ledger/chunk"
	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/run"
)

// The ID of a checkpoint's chunk is its hash, so that the next checkpoint can reuse it. Any other part puts a
// random salt before the hash, so that its chunks are never shared.
const saltSize = 8

// ChunkID names a row of the table chunks, within a run.
type ChunkID string

// Chunk is a piece of a large body.
type Chunk struct {
	ID      ChunkID
	Payload Payload
}

// PutChunks stores chunks, which mean nothing until a part lists them.
func (b *Batch) PutChunks(key Key, chunks []Chunk) {
	const insert = `INSERT INTO chunks (workload, run, id, data) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`
	for _, c := range chunks {
		b.addSized(Statement{SQL: insert, Args: key.with([]byte(c.ID), []byte(c.Payload)), Bytes: len(c.Payload), Bulk: true})
	}
}

// RemoveChunks deletes chunks that no part lists.
func (b *Batch) RemoveChunks(key Key, ids []ChunkID) {
	const remove = `DELETE FROM chunks` + ofRun + ` AND id = $3`
	for _, id := range ids {
		b.addSized(Statement{SQL: remove, Args: key.with([]byte(id)), Bytes: state.BytesPerWeight, Bulk: true})
	}
}

// RemoveStateChunks deletes every chunk of a run's checkpoints.
func (b *Batch) RemoveStateChunks(key Key) { b.add(`DELETE FROM chunks`+ofSalt, key.salted(nil)) }

const ofSalt = ofRun + ` AND length(id) = $3 AND id BETWEEN $4 AND $5`

func (k Key) salted(salt []byte) []any {
	bound := func(b byte) []byte { return slices.Concat(salt, bytes.Repeat([]byte{b}, chunk.HashSize)) }
	return k.with(len(salt)+chunk.HashSize, bound(0), bound(0xff))
}

// StateChunks lists the chunks of a run's checkpoints: its last, and any that was cut short.
func (s Store) StateChunks(ctx context.Context, key Key) (ids []ChunkID, err error) {
	err = s.each(ctx, `SELECT id FROM chunks`+ofSalt, key.salted(nil), func(rows *sql.Rows) error {
		var id sql.RawBytes
		err := rows.Scan(&id)
		ids = append(ids, ChunkID(id))
		return err
	})
	return ids, err
}

// StrayChunks lists the chunks that have no run: those of an input that is being stored, or
// was when a ledger died.
func (s Store) StrayChunks(ctx context.Context) (map[Key][]ChunkID, error) {
	strays := map[Key][]ChunkID{}
	return strays, s.each(ctx, `SELECT c.workload, c.run, c.id FROM (SELECT DISTINCT workload, run FROM chunks) k
		CROSS JOIN chunks c WHERE c.workload = k.workload AND c.run = k.run
		AND NOT EXISTS (SELECT 1 FROM runs r WHERE r.workload = k.workload AND r.id = k.run)`, nil, func(rows *sql.Rows) error {
		var (
			key Key
			id  sql.RawBytes
		)
		err := rows.Scan(&key.Workload, &key.Run, &id)
		strays[key] = append(strays[key], ChunkID(id))
		return err
	})
}

func (p Payload) listsChunks() bool {
	return len(p) > 0 && (p[0] == encodingChunks || p[0] == encodingSaltedChunks)
}

var errDamagedList = errors.New("a stored list of chunks is damaged")

// chunkIDs reads a payload that lists chunks.
func (p Payload) chunkIDs() (salt []byte, ids []ChunkID, err error) {
	hashes := p[1:]
	if p[0] == encodingSaltedChunks && len(hashes) >= saltSize {
		salt, hashes = hashes[:saltSize], hashes[saltSize:]
	}
	if len(hashes) == 0 || len(hashes)%chunk.HashSize != 0 {
		return nil, nil, errDamagedList
	}
	for hash := range slices.Chunk(hashes, chunk.HashSize) {
		ids = append(ids, ChunkID(salt)+ChunkID(hash))
	}
	return salt, ids, nil
}

func (s Store) assemble(ctx context.Context, key Key, list Payload, reserve func(int64) error) (Body, error) {
	salt, ids, err := list.chunkIDs()
	most := min(run.MaxPayload, int64(len(ids))*chunk.MaxSize)
	if err == nil {
		err = reserve(most)
	}
	if err != nil {
		return nil, err
	}
	chunks := make(map[ChunkID][]byte, len(ids))
	err = s.each(ctx, `SELECT id, data FROM chunks`+ofSalt, key.salted(salt), func(rows *sql.Rows) (err error) {
		var id, data []byte
		if err := rows.Scan(&id, &data); err != nil {
			return err
		}
		chunks[ChunkID(id)], err = Payload(data).unpack()
		return err
	})
	if err != nil {
		return nil, err
	}
	body := make(Body, len(ids))
	for i, id := range ids {
		if body[i] = chunks[id]; body[i] == nil {
			return nil, fmt.Errorf("the part was replaced while it was read: chunk %x is gone", id)
		}
	}
	if body.Size() > most {
		return nil, errDamagedList
	}
	return body, nil
}
