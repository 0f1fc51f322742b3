package store

import (
	"context"
	"errors"

	"github.com/klauspost/compress/s2"

	"github.com/agentdrain/agentdrain/internal/run"
)

// The first byte of a stored payload or chunk says how to read the rest.
const (
	encodingRaw byte = iota
	encodingS2
	// encodingChunks is the hashes of a checkpoint's chunks, each a row of the table chunks.
	encodingChunks
	// encodingSaltedChunks is a salt, and the hashes of another part's chunks.
	encodingSaltedChunks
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

// Whole returns the body of a payload that holds it, and false for a list of chunks or for none.
func (p Payload) Whole() ([]byte, bool) {
	body, err := p.unpack()
	return body, err == nil
}

// Content returns bytes that identify the body: itself, or the hashes of its chunks, as Delta.Content gives them.
func (p Payload) Content() []byte {
	switch {
	case len(p) > saltSize && p[0] == encodingSaltedChunks:
		return p[1+saltSize:]
	case p.listsChunks():
		return p[1:]
	}
	body, _ := p.Whole()
	return body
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
	const upsert = `INSERT INTO payloads (workload, run, part, data) VALUES ($1, $2, $3, $4)
		ON CONFLICT (workload, run, part) DO UPDATE SET data = excluded.data`
	b.addSized(Statement{SQL: upsert, Args: key.with(part, []byte(payload)), Bytes: len(payload)})
}

// Remove deletes one part of a run.
func (b *Batch) Remove(key Key, part string) {
	b.add(`DELETE FROM payloads WHERE workload = $1 AND run = $2 AND part = $3`, key.with(part))
}

// ErrNoPayload says that the run has no such part, or that there is no such run.
var ErrNoPayload = errors.New("no such payload")

// Body is a part, in the pieces in which it was read.
type Body [][]byte

// Size is the sum of the pieces'.
func (b Body) Size() (size int64) {
	for _, piece := range b {
		size += int64(len(piece))
	}
	return size
}

// Read returns one part of a run. Before a large one is read, reserve is given the most that its size can be.
func (s Store) Read(ctx context.Context, key Key, part string, reserve func(size int64) error) (Body, error) {
	var payload []byte
	err := s.row(ctx, `SELECT data FROM payloads WHERE workload = $1 AND run = $2 AND part = $3`, key.with(part), &payload)
	switch {
	case err != nil:
		return nil, err
	case payload == nil:
		return nil, ErrNoPayload
	case Payload(payload).listsChunks():
		return s.assemble(ctx, key, payload, reserve)
	default:
		whole, err := Payload(payload).unpack()
		return Body{whole}, err
	}
}
