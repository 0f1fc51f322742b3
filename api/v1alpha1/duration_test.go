package v1alpha1

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestDurationsAreWrittenAsAPersonWould(t *testing.T) {
	g := NewWithT(t)
	for text, value := range map[Duration]time.Duration{
		"0s": 0, "250ms": 250 * time.Millisecond, "2.5s": 2500 * time.Millisecond, "30s": 30 * time.Second,
		"10m": 10 * time.Minute, "1m10s": 70 * time.Second, "2h": 2 * time.Hour, "1h30m": 90 * time.Minute, "1h0m5s": 3605 * time.Second,
	} {
		g.Expect(NewDuration(value)).To(Equal(text))
		g.Expect(text.Value()).To(Equal(value))
	}
}
