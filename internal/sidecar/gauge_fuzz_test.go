package sidecar

import (
	"math"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzSumGauge(f *testing.F) {
	f.Add("# TYPE busy gauge\r\nbusy{a=\"b\"} 1\nbusy{a=\"c\"} 0.5")
	f.Add("# TYPE busy histogram\nbusy_bucket{le=\"1\"} 1\n")
	f.Add("{\"busy\"} NaN\n")
	f.Add("{} 1\n")
	f.Add("# HELP busy x\n{a=\"b\",} 1\n{}\n")
	f.Fuzz(func(t *testing.T, exposition string) {
		if sum, err := sumGauge(strings.NewReader(exposition), "busy"); err == nil {
			NewWithT(t).Expect(sum).To(And(BeNumerically(">=", 0), BeNumerically("<=", math.MaxInt32)))
			NewWithT(t).Expect(strings.ReplaceAll(exposition, `"`, "")).To(ContainSubstring("busy"), "a missing gauge is not zero")
		}
	})
}
