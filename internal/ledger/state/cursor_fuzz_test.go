package state

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func FuzzParseCursor(f *testing.F) {
	r := &Run{Created: time.UnixMicro(36), Stream: Stream{Last: 100}}
	for _, cursor := range []string{"", "10-7", "10-101", "10--1", "11-7", "10-99999999999999999999"} {
		f.Add(cursor)
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		g := NewWithT(t)
		n, err := r.ParseCursor(cursor)
		if err != nil || cursor == "" {
			g.Expect(n).To(BeZero())
			return
		}
		g.Expect(n).To(BeNumerically("~", 50, 50))
		g.Expect(r.ParseCursor(r.Cursor(n))).To(Equal(n))
		later := &Run{Created: time.UnixMicro(37), Stream: r.Stream}
		g.Expect(later.ParseCursor(cursor)).Error().To(HaveOccurred())
	})
}
