//go:build unix

package local

import (
	"log/slog"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

func newTestReporter() (*reporter, *strings.Builder) {
	printed := &strings.Builder{}
	return &reporter{log: slog.New(slog.NewTextHandler(printed, nil))}, printed
}

func TestAHandlerIsNotMissingWhileTheAgentStarts(t *testing.T) {
	r, printed := newTestReporter()
	unhandled := run.Sample{Count: 1, Runs: []run.SampledRun{{ID: "r", Handler: "new"}}}
	for _, handlers := range [][]string{nil, nil, nil, {"old"}, {"new", "old"}, {"new", "old"}} {
		r.newlyUnhandled(t.Context(), unhandled, handlers)
	}
	NewWithT(t).Expect(printed.String()).To(BeEmpty())
}

func TestEachHungStepIsReportedOnceAndItsIDStaysText(t *testing.T) {
	r, printed := newTestReporter()
	first, second := run.SampledRun{ID: "first"}, run.SampledRun{ID: "\u202esecond"}
	for _, runs := range [][]run.SampledRun{nil, {first}, {first}, {first, second}, {second}, {second, first}} {
		r.newlyHung(run.Sample{Count: len(runs), Runs: runs})
	}
	NewWithT(t).Expect(strings.Split(strings.TrimSpace(printed.String()), "\n")).To(HaveExactElements(
		HaveSuffix("runs=first total=1"), HaveSuffix(`runs="\u202esecond" total=2`), HaveSuffix("runs=first total=2"),
	))
}
