package cli

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

func TestStatusCountsTheRunsThatGetNowhere(t *testing.T) {
	report := statusReport{Runs: map[run.State]int{run.Pending: 3, run.Running: 5, run.Held: 1}, Unhandled: run.Sample{Count: 2}, Hung: run.Sample{Count: 1}}
	NewWithT(t).Expect(countRuns(report)).To(HaveExactElements("3 Pending (2 with no handler)", "5 Running (1 hung)", "1 Held"))
}
