package stack

import (
	"crypto/rand"
	mathrand "math/rand/v2"
)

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

// Noise is new bytes that do not compress. The kernel's generator would take a tenth of a fast step's time.
func Noise(size int) []byte {
	var seed [32]byte
	_, _ = rand.Read(seed[:])
	noise := make([]byte, size)
	_, _ = mathrand.NewChaCha8(seed).Read(noise)
	return noise
}
