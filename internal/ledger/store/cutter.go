package store

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"slices"
)

const (
	minChunk = 8 << 10
	maxChunk = 64 << 10
	// A cut falls, on average, 8 KiB past the minimum.
	cutBits    = 13
	usualChunk = minChunk + 1<<cutBits
)

// Cutter cuts a large body into chunks as it arrives, and never holds it whole.
type Cutter struct {
	scanner *bufio.Scanner
	salt    []byte
	hashes  []byte
	size    int64
	// listed has each chunk that is or will be stored, and whether the body has it.
	listed map[ChunkID]bool
}

// CutState cuts a checkpoint, and skips the chunks that are stored. So a conversation that
// grows at its end, or changes in one place, costs a chunk or two whatever its length.
func CutState(body io.Reader, stored []ChunkID) *Cutter {
	c := &Cutter{scanner: bufio.NewScanner(body), listed: make(map[ChunkID]bool, len(stored))}
	c.scanner.Buffer(make([]byte, 2*maxChunk), 2*maxChunk)
	c.scanner.Split(cut)
	for _, id := range stored {
		c.listed[id] = false
	}
	return c
}

// CutPart cuts a part that is not a checkpoint.
func CutPart(body io.Reader) *Cutter {
	c := CutState(body, nil)
	c.salt = make([]byte, saltSize)
	_, _ = rand.Read(c.salt)
	return c
}

// Next returns the next chunks to store. There are fewer than limit only at the end of the body.
func (c *Cutter) Next(limit int) (chunks []Chunk, err error) {
	for len(chunks) < limit && c.scanner.Scan() {
		data := c.scanner.Bytes()
		sum := sha256.Sum256(data)
		id := ChunkID(c.salt) + ChunkID(sum[:hashSize])
		if _, stored := c.listed[id]; !stored {
			chunks = append(chunks, Chunk{id, Pack(data)})
		}
		c.listed[id], c.hashes, c.size = true, append(c.hashes, sum[:hashSize]...), c.size+int64(len(data))
	}
	return chunks, c.scanner.Err()
}

// Content is the size of the body, and bytes that identify it.
func (c *Cutter) Content() (size int64, hashes []byte) { return c.size, c.hashes }

// List is the payload that stands for the body.
func (c *Cutter) List() Payload {
	if c.salt == nil {
		return append(Payload{encodingChunks}, c.hashes...)
	}
	return slices.Concat(Payload{encodingSaltedChunks}, c.salt, c.hashes)
}

// Unused lists the stored chunks that the body lacks, in the order of the store's index.
func (c *Cutter) Unused() (ids []ChunkID) {
	for id, used := range c.listed {
		if !used {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

var gear = func() (table [256]uint64) {
	for i := range table {
		sum := sha256.Sum256([]byte{byte(i)})
		table[i] = binary.LittleEndian.Uint64(sum[:])
	}
	return table
}()

// cut is a bufio.SplitFunc. It cuts where a rolling hash says, so that an insertion moves only the cuts near it.
func cut(data []byte, atEOF bool) (int, []byte, error) {
	if len(data) == 0 || len(data) < maxChunk && !atEOF {
		return 0, nil, nil
	}
	data = data[:min(len(data), maxChunk)]
	var hash uint64
	for i := minChunk; i < len(data); i++ {
		if hash = hash<<1 + gear[data[i]]; hash>>(64-cutBits) == 0 {
			return i + 1, data[:i+1], nil
		}
	}
	return len(data), data, nil
}
