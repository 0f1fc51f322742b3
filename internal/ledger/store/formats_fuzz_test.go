package store

import (
	"bytes"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/ledger/chunk"
)

func FuzzPayload(f *testing.F) {
	f.Add([]byte(Pack(bytes.Repeat([]byte("ab"), 200))))
	f.Add(bytes.Repeat([]byte("ab"), 200))
	f.Add([]byte{encodingS2, 0xff, 0xff, 0xff, 0xff, 0x07})
	f.Fuzz(func(t *testing.T, data []byte) {
		// Damaged bytes may be refused, but must neither panic nor claim gigabytes.
		_, _ = Payload(data).unpack()
		body, err := Pack(data).unpack()
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		NewWithT(t).Expect(string(body)).To(Equal(string(data)))
	})
}

func FuzzChunkIDs(f *testing.F) {
	f.Add(encodingChunks, make([]byte, 32))
	f.Add(encodingChunks, make([]byte, 17))
	f.Add(encodingSaltedChunks, make([]byte, 24))
	f.Add(encodingSaltedChunks, make([]byte, 3))
	f.Fuzz(func(t *testing.T, encoding byte, list []byte) {
		salt, ids, err := append(Payload{encoding}, list...).chunkIDs()
		NewWithT(t).Expect(err == nil).To(Equal(len(ids) > 0 && len(salt)+len(ids)*chunk.HashSize == len(list)))
	})
}

func FuzzEventRow(f *testing.F) {
	f.Add([]byte("\x04ab\x05\x00"), int64(9))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"), int64(1))
	f.Fuzz(func(t *testing.T, row []byte, last int64) {
		events, err := decodeEvents(row, last)
		if err != nil {
			return
		}
		var batch Batch
		batch.Append(Key{}, events)
		args := batch.statements[0].Args
		NewWithT(t).Expect(decodeEvents(args[3].([]byte), args[2].(int64))).To(Equal(events))
	})
}
