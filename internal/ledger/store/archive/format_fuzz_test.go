package archive

import (
	"bytes"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func FuzzBackup(f *testing.F) {
	read := func(file []byte) (rows []row, err error) {
		backup, err := newDecoder(bytes.NewReader(file))
		if err != nil {
			return nil, err
		}
		err = backup.each(func(r *row) error {
			rows = append(rows, *r)
			_ = r.quarantine(time.Time{})
			return nil
		})
		return rows, err
	}
	good := fixture(f, schema)
	want, err := read(good)
	NewWithT(f).Expect(err).NotTo(HaveOccurred())
	f.Add(uint16(100), uint8(1), []byte("x"))
	f.Add(uint16(0), uint8(0), []byte("\uFEFF"))
	f.Fuzz(func(t *testing.T, at uint16, cut uint8, insert []byte) {
		from := int(at) % len(good)
		if got, err := read(bytes.Join([][]byte{good[:from], good[min(from+int(cut), len(good)):]}, insert)); err == nil {
			NewWithT(t).Expect(got).To(Equal(want))
		}
	})
}
