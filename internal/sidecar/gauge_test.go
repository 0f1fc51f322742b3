package sidecar

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestSumGauge(t *testing.T) {
	for exposition, want := range map[string]any{
		"jobs 3":                                3,
		"# TYPE jobs gauge\r\njobs 2.0\r\n":     2,
		"jobs{q=\"a} 9\"} 1\njobs{q=\"b\"} 2":   3,
		"jobs 0.25 1700000000000\n# EOF\n":      1,
		"jobs_total 9\njobs 0\n":                0,
		"# TYPE jobs gauge\n":                   0,
		"jobs_total 9\n":                        `no metric "jobs"`,
		"# TYPE jobs counter\njobs 0\n":         "not a gauge",
		"jobs NaN\n":                            "no count of work",
		"jobs -1\n":                             "no count of work",
		"<html>":                                `no metric "jobs"`,
		"jobs 0\njobs{q=\"a\" 2\n":              "parsing error",
		"# TYPE jobs gauge\njobs\n":             "parsing error",
		"# TYPE jobs histogram\njobs_count 0\n": "not a gauge",

		// Nothing else on the page matters.
		"cache-hits 1\njobs 2\nup{a=\"b} 1\n{} 1\n":         2,
		"# TYPE up gauge\n# TYPE up gauge\njobs 2\n":        2,
		"# TYPE build info\n# HELP jobs C:\\work\njobs 2\n": 2,
		"jobs-old x\nup{of=\"jobs\"} x\n jobs 2 \n":         2,
		"jobs 1\n# TYPE jobs gauge\n{\"jobs\",q=\"a\"} 1\n": 2,
	} {
		g := NewWithT(t)
		got, err := sumGauge(strings.NewReader(exposition), "jobs")
		if cause, bad := want.(string); bad {
			g.Expect(err).To(MatchError(ContainSubstring(cause)), exposition)
		} else {
			g.Expect(got, err).To(BeEquivalentTo(want), exposition)
		}
	}
}
