package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/agentdrain/agentdrain/internal/run"
)

// The first byte of a stored payload or chunk says how to read the rest.
const (
	encodingRaw byte = iota
	encodingS2
	// encodingChunks is a list of ChunkIDs, each a row of the table chunks.
	encodingChunks
)

// Payload is a body as it is stored. Packing takes time, so it is done outside the commit loop.
type Payload []byte

// Pack compresses a body, where that pays.
func Pack(body []byte) Payload {
	const worthTrying = 256
	if len(body) >= worthTrying {
		packed := make([]byte, 1+s2.MaxEncodedLen(len(body)))
		if size := len(s2.Encode(packed[1:], body)); size < len(body)*7/8 {
			packed[0] = encodingS2
			return packed[:1+size]
		}
		return append(append(packed[:0], encodingRaw), body...)
	}
	return append([]byte{encodingRaw}, body...)
}

func (p Payload) unpack() ([]byte, error) {
	switch {
	case len(p) > 0 && p[0] == encodingRaw:
		return p[1:], nil
	case len(p) > 0 && p[0] == encodingS2:
		if size, _ := s2.DecodedLen(p[1:]); size > run.MaxPayload {
			return nil, errors.New("a stored payload is damaged")
		}
		return s2.Decode(nil, p[1:])
	default:
		return nil, errors.New("a stored payload has an unknown encoding")
	}
}

// Put stores one part of a run.
func (b *Batch) Put(key Key, part string, payload Payload) {
	b.bytes += len(payload)
	b.add(`INSERT INTO payloads (workload, run, part, data) VALUES ($1, $2, $3, $4)
		ON CONFLICT (workload, run, part) DO UPDATE SET data = excluded.data`, key.with(part, []byte(payload)))
}

// Remove deletes one part of a run.
func (b *Batch) Remove(key Key, part string) {
	b.add(`DELETE FROM payloads WHERE workload = $1 AND run = $2 AND part = $3`, key.with(part))
}

// ErrNoPayload says that the run has no such part, or that there is no such run.
var ErrNoPayload = errors.New("no such payload")

// Has reports whether a run has a part.
func (s Store) Has(ctx context.Context, key Key, part string) (found bool, err error) {
	err = s.row(ctx, `SELECT EXISTS (SELECT 1 FROM payloads WHERE workload = $1 AND run = $2 AND part = $3)`, key.with(part), &found)
	return found, err
}

// ErrLarge says that a part is too large for ReadSmall.
var ErrLarge = errors.New("the payload is large")

// ReadSmall is Read for a part that takes little memory, as most do.
func (s Store) ReadSmall(ctx context.Context, key Key, part string) ([]byte, error) {
	const small = 64 << 10
	var (
		size    int
		payload []byte
	)
	err := s.row(ctx, `SELECT length(data), CASE WHEN length(data) <= $4 THEN data END FROM payloads
		WHERE workload = $1 AND run = $2 AND part = $3`, key.with(part, small), &size, &payload)
	if len(payload) > 0 && payload[0] == encodingS2 {
		size, _ = s2.DecodedLen(payload[1:])
	}
	if size > small || len(payload) > 0 && payload[0] == encodingChunks {
		return nil, ErrLarge
	}
	return s.open(ctx, key, payload, err)
}

// Read returns one part of a run.
func (s Store) Read(ctx context.Context, key Key, part string) ([]byte, error) {
	var payload []byte
	err := s.row(ctx, `SELECT data FROM payloads WHERE workload = $1 AND run = $2 AND part = $3`, key.with(part), &payload)
	return s.open(ctx, key, payload, err)
}

func (s Store) open(ctx context.Context, key Key, payload []byte, err error) ([]byte, error) {
	switch {
	case err != nil:
		return nil, err
	case payload == nil:
		return nil, ErrNoPayload
	case len(payload) > 0 && payload[0] == encodingChunks:
		return s.assemble(ctx, key, payload[1:])
	default:
		return Payload(payload).unpack()
	}
}

func (s Store) assemble(ctx context.Context, key Key, manifest []byte) ([]byte, error) {
	chunks := map[ChunkID][]byte{}
	err := s.each(ctx, `SELECT id, data FROM chunks WHERE workload = $1 AND run = $2`, key.with(), func(rows *sql.Rows) (err error) {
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
	ids, err := chunkIDs(manifest)
	if err != nil {
		return nil, err
	}
	var parts [][]byte
	for _, id := range ids {
		chunk, found := chunks[id]
		if !found {
			return nil, fmt.Errorf("the checkpoint was replaced while it was read: chunk %x is gone", id)
		}
		parts = append(parts, chunk)
	}
	return slices.Concat(parts...), nil
}

func chunkIDs(manifest []byte) (ids []ChunkID, err error) {
	for id := range slices.Chunk(manifest, len(ChunkID{})) {
		if len(id) < len(ChunkID{}) {
			return nil, errors.New("a stored list of chunks is damaged")
		}
		ids = append(ids, ChunkID(id))
	}
	return ids, nil
}
