package store

import (
	"crypto/rand"
	"errors"
	"io"
	"slices"

	"github.com/agentdrain/agentdrain/internal/ledger/chunk"
	"github.com/agentdrain/agentdrain/internal/run"
)

// Delta turns the chunks of a large body, as they arrive, into the rows that the store lacks.
type Delta struct {
	source chunk.Source
	salt   []byte
	hashes []byte
	size   int64
	// listed has each chunk that is or will be stored, and whether the body has it.
	listed map[ChunkID]bool
}

// StateDelta is for a checkpoint of a run that has these chunks.
func StateDelta(source chunk.Source, stored []ChunkID) *Delta {
	d := &Delta{source: source, listed: make(map[ChunkID]bool, len(stored))}
	for _, id := range stored {
		d.listed[id] = false
	}
	return d
}

// PartDelta is for a part that is not a checkpoint.
func PartDelta(source chunk.Source) *Delta {
	d := StateDelta(source, nil)
	d.salt = make([]byte, saltSize)
	_, _ = rand.Read(d.salt)
	return d
}

var errChunkGone = run.Errorf(run.CodeUnavailable, "a chunk that this checkpoint shares with the last is gone; send it again")

// Next returns the next chunks to store. There are fewer than limit only at the end of the body.
func (d *Delta) Next(limit int) (missing []Chunk, _ error) {
	for len(missing) < limit {
		c, err := d.source()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		id := ChunkID(d.salt) + ChunkID(c.Hash[:])
		if _, stored := d.listed[id]; !stored {
			if c.Data == nil {
				return nil, errChunkGone
			}
			missing = append(missing, Chunk{id, Pack(c.Data)})
		}
		d.listed[id], d.hashes, d.size = true, append(d.hashes, c.Hash[:]...), d.size+int64(c.Size)
	}
	return missing, nil
}

// Content is the size of the body, and bytes that identify it.
func (d *Delta) Content() (size int64, hashes []byte) { return d.size, d.hashes }

// List is the payload that stands for the body.
func (d *Delta) List() Payload {
	if d.salt == nil {
		return append(Payload{encodingChunks}, d.hashes...)
	}
	return slices.Concat(Payload{encodingSaltedChunks}, d.salt, d.hashes)
}

// Unused lists the stored chunks that the body lacks, in the order of the store's index.
func (d *Delta) Unused() (ids []ChunkID) {
	for id, used := range d.listed {
		if !used {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}
