package upgrade_test

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/test/testbed"
	"github.com/agentdrain/agentdrain/test/upgrade"
)

func TestAnUpgradeFromTheRelease(t *testing.T) {
	SetDefaultEventuallyTimeout(time.Minute)
	release := buildRelease(t)
	for _, kind := range []string{onSQLite, onPostgres} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, release, newDatabase(t, kind), upgrade.NewDestination())
			stopReleased := w.startReleasedLedger()
			w.deploy(w.releasedSidecar)
			w.Populate(w.replaceWith(w.releasedSidecar))
			before, backup := w.Read(), w.backUpWithRelease()

			for _, target := range []string{onSQLite, onPostgres} {
				t.Run("its backup restored on "+target, func(t *testing.T) {
					restored := newWorld(t, release, newDatabase(t, target), w.Fork())
					restored.restore(bytes.NewReader(backup))
					restored.startTodaysLedger()
					restored.deploy(restored.todaysSidecar)
					restored.ExpectRestored(before)
					restored.Finish()
				})
			}

			w.StartRestless()
			stopReleased()
			w.Open(upgrade.Outage)
			w.startTodaysLedger()
			w.ExpectKept(before)
			w.ExpectRetriesHarmless()

			// A second start finds a store that both versions have written.
			w.ledger.Stop()
			w.startTodaysLedger()
			w.Pass(upgrade.Upgraded)

			w.HandOff(upgrade.Rollout, w.replaceWith(w.todaysSidecar))
			w.HandOff(upgrade.Rollback, w.replaceWith(w.releasedSidecar))
			w.Finish()
			w.stopPod(w.pod)
		})
	}
}

// buildRelease returns the directory of the released source, whose programs are in bin/.
func buildRelease(t *testing.T) string {
	const script = "../../hack/released"
	// Go's test cache notices a change only in the files that the test itself looks at.
	for _, file := range []string{script, "agent/main.go"} {
		_, err := os.Stat(file)
		testbed.Must(t, err)
	}
	build := exec.CommandContext(t.Context(), script, "programs")
	build.Stderr = t.Output()
	dir, err := build.Output()
	testbed.Must(t, err)
	return strings.TrimSpace(string(dir))
}
