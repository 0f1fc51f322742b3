package v1alpha1

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func FuzzDuration(f *testing.F) {
	for _, text := range []string{"", "1h30m", "10m0s", "1h0m10s", "0.0004s", "87600h", "-1s", "1d"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if value := Duration(text).Value(); value >= 0 && value <= 87600*time.Hour {
			NewWithT(t).Expect(NewDuration(value).Value()).To(Equal(value.Round(time.Millisecond)))
		}
	})
}
