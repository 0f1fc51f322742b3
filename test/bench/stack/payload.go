package stack

import "crypto/rand"

// Units of bytes.
const (
	KiB = 1 << 10
	MiB = 1 << 20
)

// Sizes are the payloads with which an operation is timed.
var Sizes = []struct {
	Bytes int
	Title string
}{{100, "100 B"}, {4 * KiB, "4 KiB"}, {MiB, "1 MiB"}, {32 * MiB, "32 MiB"}}

// Noise is new bytes that do not compress.
func Noise(size int) []byte {
	noise := make([]byte, size)
	_, _ = rand.Read(noise)
	return noise
}
