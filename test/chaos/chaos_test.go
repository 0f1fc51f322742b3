// Package chaos_test tries to break the promises of real ledgers, sidecars and agents.
// docs/chaos.md describes it, and `make chaos` runs it.
package chaos_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentdrain/agentdrain/test/chaos/history"
	"github.com/agentdrain/agentdrain/test/testbed"
)

var (
	faults = flag.Int("faults", 0, "faults in all, or in each world of a mutant; with none, the suite is skipped")
	worlds = flag.Int("worlds", 4, "worlds at once, on SQLite and Postgres by turns")
	seed   = flag.Uint64("seed", 1, "seed of the first world; each other takes the next")
	out    = flag.String("out", "../../bin/chaos", "directory for each world's history and log")
)

func TestPromises(t *testing.T) {
	program := build(t)
	for i := range *worlds {
		store, seed := []string{onSQLite, onPostgres}[i%2], *seed+uint64(i)
		t.Run(fmt.Sprint(store, "-", seed), func(t *testing.T) {
			t.Parallel()
			for _, violation := range play(t, program, store, seed, (*faults+i) / *worlds) {
				t.Errorf("%s: %s", violation.Promise, violation.Detail)
			}
		})
	}
}

// substitution changes one file of the product, in the compiler's eyes only.
type substitution struct{ file, old, new string }

var mutants = []struct {
	name    string
	breaks  []history.Promise
	changes []substitution
}{
	{"no-epoch-check", []history.Promise{history.Fencing, history.Ownership}, []substitution{
		{"internal/ledger/state/write.go", " || r.Epoch != write.Epoch", ""},
		{"internal/ledger/store/batch.go", "CASE WHEN epoch = $3 THEN", "CASE WHEN epoch = $3 OR TRUE THEN"},
	}},
	{"early-acknowledgement", []history.Promise{history.Durability}, []substitution{
		{"internal/ledger/engine/txn.go", "replies := tx.after\n", "for _, f := range tx.after {\nf()\n}\nvar replies []func()\n"},
	}},
}

// A mutant shows itself only when a fault falls well, so it gets one short world after another.
const mutantWorlds = 30

func TestMutants(t *testing.T) {
	for _, mutant := range mutants {
		t.Run(mutant.name, func(t *testing.T) {
			program := build(t, mutant.changes...)
			t.Parallel()
			missed := slices.Clone(mutant.breaks)
			for i := uint64(0); i < mutantWorlds && len(missed) > 0; i++ {
				t.Run(fmt.Sprint(*seed+i), func(t *testing.T) {
					for _, violation := range play(t, program, onPostgres, *seed+i, *faults) {
						if at := slices.Index(missed, violation.Promise); at >= 0 {
							t.Logf("caught: %s: %s", violation.Promise, violation.Detail)
							missed = slices.Delete(missed, at, at+1)
						}
					}
				})
			}
			if len(missed) > 0 {
				t.Errorf("these checks let the mutant through: %q", missed)
			}
		})
	}
}

func build(t *testing.T, changes ...substitution) (program string) {
	if *faults == 0 {
		t.Skip("`make chaos` runs this suite")
	}
	dir, replace := t.TempDir(), map[string]string{}
	for i, change := range changes {
		path, err := filepath.Abs(filepath.Join("../..", change.file))
		testbed.Must(t, err)
		source, err := os.ReadFile(path) //nolint:gosec // The product's source.
		testbed.Must(t, err)
		if strings.Count(string(source), change.old) != 1 {
			t.Fatalf("the mutant needs %s to have %q once", change.file, change.old)
		}
		replace[path] = filepath.Join(dir, fmt.Sprint(i, ".go"))
		testbed.Must(t, os.WriteFile(replace[path], []byte(strings.Replace(string(source), change.old, change.new, 1)), 0o600)) //nolint:gosec // A temporary file.
	}
	overlay, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "member")
	writeJSON(t, overlay, map[string]any{"Replace": replace})
	command := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-overlay", overlay, "-o", program, "./member") //nolint:gosec // Temporary files.
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return program
}

func writeJSON(t *testing.T, path string, value any) {
	data, err := json.MarshalIndent(value, "", " ")
	testbed.Must(t, err)
	testbed.Must(t, os.WriteFile(path, data, 0o600))
}

func play(t *testing.T, program, store string, seed uint64, faults int) []history.Violation {
	w := newWorld(t, program, store, seed)
	landed := w.disturb(faults)
	h := w.settle()
	writeJSON(t, w.files+".json", h)
	t.Logf("%d faults: %v", h.Count(history.Fault), landed)
	t.Logf("runs %d, succeeded %d, claims %d, acknowledged checkpoints %d, handoffs %d, effects %d, drain records %d; see %s.json and .log",
		len(h.Runs), len(h.Results), h.Count(history.Claimed), h.Count(history.Continued, history.HandedOff, history.Parked),
		h.Count(history.HandedOff), h.Count(history.Applied), len(h.Drains), w.files)
	if len(h.Results) == 0 {
		t.Error("no run succeeded, so the history shows nothing")
	}
	return h.Check()
}
