package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"iter"

	"github.com/agentdrain/agentdrain/internal/run"
)

// ChunkID is the start of a chunk's SHA-256.
type ChunkID [16]byte

// Chunk is a piece of a large checkpoint.
type Chunk struct {
	ID      ChunkID
	Payload Payload
}

// Delta turns the chunks that a run has into those of its next checkpoint. A conversation
// that grows at its end, or changes in one place, costs a chunk or two whatever its length.
type Delta struct {
	// Missing is stored with the Delta. A caller may take chunks from it to store earlier.
	Missing  []Chunk
	manifest Payload
	unused   map[ChunkID]bool
}

// Diff compares a checkpoint with the chunks that the run has now. The Delta holds
// only until another checkpoint of the run is committed.
func (s Store) Diff(ctx context.Context, key Key, body []byte) (*Delta, error) {
	d := &Delta{manifest: Payload{encodingChunks}, unused: map[ChunkID]bool{}}
	err := s.each(ctx, `SELECT id FROM chunks WHERE workload = $1 AND run = $2`, key.with(), func(rows *sql.Rows) error {
		var id sql.RawBytes
		if err := rows.Scan(&id); err != nil {
			return err
		}
		d.unused[ChunkID(id)] = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	for chunk := range split(body) {
		sum := sha256.Sum256(chunk)
		id := ChunkID(sum[:])
		if _, stored := d.unused[id]; !stored {
			d.Missing = append(d.Missing, Chunk{id, Pack(chunk)})
		}
		d.unused[id] = false
		d.manifest = append(d.manifest, id[:]...)
	}
	return d, nil
}

// Manifest identifies the checkpoint's content.
func (d *Delta) Manifest() []byte { return d.manifest }

// PutChunk stores a chunk, which means nothing until a Delta names it.
func (b *Batch) PutChunk(key Key, chunk Chunk) {
	b.bytes += len(chunk.Payload)
	b.add(`INSERT INTO chunks (workload, run, id, data) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		key.with(chunk.ID[:], []byte(chunk.Payload)))
}

// PutDelta makes the Delta's checkpoint the run's state.
func (b *Batch) PutDelta(key Key, d *Delta) {
	for _, chunk := range d.Missing {
		b.PutChunk(key, chunk)
	}
	b.Put(key, run.PartState, d.manifest)
	for id, unused := range d.unused {
		if unused {
			b.add(`DELETE FROM chunks WHERE workload = $1 AND run = $2 AND id = $3`, key.with(id[:]))
		}
	}
}

// RemoveChunks deletes all the chunks of a run.
func (b *Batch) RemoveChunks(key Key) {
	b.add(`DELETE FROM chunks WHERE workload = $1 AND run = $2`, key.with())
}

const (
	minChunk = 8 << 10
	maxChunk = 64 << 10
	// A cut falls, on average, 8 KiB past the minimum.
	cutBits = 13
)

var gear = func() (table [256]uint64) {
	for i := range table {
		sum := sha256.Sum256([]byte{byte(i)})
		table[i] = binary.LittleEndian.Uint64(sum[:])
	}
	return table
}()

// split cuts where a rolling hash says, so that an insertion moves only the cuts near it.
func split(body []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(body) > 0 {
			size := min(len(body), maxChunk)
			var hash uint64
			for i := minChunk; i < size; i++ {
				if hash = hash<<1 + gear[body[i]]; hash>>(64-cutBits) == 0 {
					size = i + 1
				}
			}
			if !yield(body[:size]) {
				return
			}
			body = body[size:]
		}
	}
}
