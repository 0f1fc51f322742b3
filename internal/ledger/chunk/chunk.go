// Package chunk cuts a large body where its content says, so that a change moves only the cuts
// near it. A conversation that grows at its end then costs a chunk or two, whatever its length.
package chunk

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"io"
)

const (
	// MinSize bounds every chunk but the last.
	MinSize = 8 << 10
	// MaxSize is where a chunk is cut if its content never says so.
	MaxSize = 64 << 10
	// UsualSize is the average.
	UsualSize = MinSize + 1<<cutBits
	cutBits   = 13
	// HashSize is how much of its SHA-256 names a chunk.
	HashSize = 16
)

// Hash names a chunk.
type Hash [HashSize]byte

// Chunk is a piece of a body. Data is nil if its receiver is known to have it.
type Chunk struct {
	Hash Hash
	Size int
	Data []byte
}

// Source gives a body's chunks in order, and then io.EOF. Data lasts until the next call.
type Source func() (Chunk, error)

// Cut reads a body as its chunks are asked for, and never holds it whole.
func Cut(body io.Reader) Source {
	scanner := bufio.NewScanner(body)
	scanner.Buffer(make([]byte, 2*MaxSize), 2*MaxSize)
	scanner.Split(split)
	return func() (Chunk, error) {
		if !scanner.Scan() {
			return Chunk{}, cmp.Or(scanner.Err(), io.EOF)
		}
		data := scanner.Bytes()
		sum := sha256.Sum256(data)
		return Chunk{Hash(sum[:]), len(data), data}, nil
	}
}

var gear = func() (table [256]uint64) {
	for i := range table {
		sum := sha256.Sum256([]byte{byte(i)})
		table[i] = binary.LittleEndian.Uint64(sum[:])
	}
	return table
}()

func split(data []byte, atEOF bool) (int, []byte, error) {
	if len(data) == 0 || len(data) < MaxSize && !atEOF {
		return 0, nil, nil
	}
	data = data[:min(len(data), MaxSize)]
	var rolling uint64
	for i := MinSize; i < len(data); i++ {
		rolling = rolling<<1 + gear[data[i]]
		if rolling>>(64-cutBits) == 0 {
			return i + 1, data[:i+1], nil
		}
	}
	return len(data), data, nil
}
