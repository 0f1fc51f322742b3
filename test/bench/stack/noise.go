package stack

import "crypto/rand"

// Noise is new bytes that do not compress.
func Noise(size int) []byte {
	noise := make([]byte, size)
	_, _ = rand.Read(noise)
	return noise
}
