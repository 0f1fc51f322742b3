package upgrade

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	. "github.com/onsi/gomega" //nolint:revive,staticcheck // This package is a test's body.
)

// Records is all that can be read of a workload's runs.
type Records struct {
	runs   map[*scripted]record
	drains []any
}

type record struct {
	// shown is the run's description, and listed is its entry in the list of runs.
	shown, listed map[string]any
	history       []any
	// payloads has the digest of each part that the run has.
	payloads map[string]string
	events   []event
}

func digest(payload []byte) string {
	return fmt.Sprintf("%d bytes, %.80q..., SHA-256 %x", len(payload), payload, sha256.Sum256(payload))
}

// Read reads everything of the runs, but for the restless ones.
func (s *Scenario) Read() Records {
	records := Records{runs: map[*scripted]record{}}
	s.get("drains", nil, &records.drains)
	s.Expect(records.drains).NotTo(BeEmpty())
	var list struct{ Runs []map[string]any }
	s.get("list", nil, &list)
	runs := s.expected()
	s.Expect(list.Runs).To(HaveLen(len(runs)))
	for _, listed := range list.Runs {
		s.Expect(runs).To(HaveKey(listed["id"]))
		if r := runs[listed["id"].(string)]; !slices.Contains(restless, r) {
			records.runs[r] = s.readRun(r, listed)
		}
	}
	return records
}

func (s *Scenario) readRun(r *scripted, listed map[string]any) record {
	read := record{listed: listed, payloads: map[string]string{}}
	s.get("show", r.query(), &read.shown)
	s.get("history", r.query(), &read.history)
	for _, part := range []string{"input", "state", "result", "previous", "receipt", "signal"} {
		status, payload := s.Admin(http.MethodGet, "read", r.query("part", part, "key", "mail", "name", "go", "id", "1"), "")
		s.Expect(status).To(BeElementOf(http.StatusOK, http.StatusNotFound), "the %s of %q: %.300s", part, r.id, payload)
		if status == http.StatusOK {
			read.payloads[part] = digest(payload)
		}
	}
	s.Expect(read.payloads).To(HaveKeyWithValue("input", digest([]byte(r.input()))))

	// A live run's stream has no end, so read only the events that its checkpoints cover.
	checkpoints := s.describe(r).Checkpoints
	covered := slices.DeleteFunc(r.outcome().events, func(data string) bool {
		step, _ := strconv.Atoi(data)
		return step >= checkpoints
	})
	if len(covered) > 0 {
		read.events = s.events(r, len(covered))
	}
	return read
}

// ExpectKept checks that the runs are just as the release showed them. Today's may show more fields.
func (s *Scenario) ExpectKept(released Records) {
	today := s.expectDataKept(released)
	for r, before := range released.runs {
		after := today.runs[r]
		s.Expect(after.shown).To(containing(before.shown), "the description of %q", r.id)
		s.Expect(after.listed).To(containing(before.listed), "the list's entry for %q", r.id)
		s.Expect(after.events).To(Equal(before.events), "the stream of %q", r.id)
	}
}

// ExpectRestored is ExpectKept for a backup, whose live runs come back Held, with new epochs and cursors.
func (s *Scenario) ExpectRestored(released Records) {
	today := s.expectDataKept(released)
	for r, before := range released.runs {
		after, want := today.runs[r], maps.Clone(before.shown)
		if state := want["state"]; state != "Succeeded" && state != "Cancelled" {
			delete(want, "epoch")
		}
		if state := want["state"]; state == "Pending" || state == "Running" || state == "Parked" {
			want["state"] = "Held"
			for _, field := range []string{"since", "pod", "awaits"} {
				delete(want, field)
			}
		}
		s.Expect(after.shown).To(containing(want), "the description of %q", r.id)
		s.Expect(dataOf(after.events)).To(Equal(dataOf(before.events)), "the stream of %q", r.id)
	}
}

func (s *Scenario) expectDataKept(released Records) Records {
	today := s.Read()
	s.Expect(today.drains).To(containing(released.drains), "the drain records")
	for r, before := range released.runs {
		s.Expect(today.runs[r].payloads).To(Equal(before.payloads), "the payloads of %q", r.id)
		s.Expect(today.runs[r].history).To(containing(before.history), "the history of %q", r.id)
	}
	return today
}

// containing matches decoded JSON that is equal to released, but for fields that it adds to objects.
func containing(released any) OmegaMatcher {
	switch released := released.(type) {
	case map[string]any:
		var fields []OmegaMatcher
		for name, value := range released {
			fields = append(fields, HaveKeyWithValue(name, containing(value)))
		}
		return And(fields...)
	case []any:
		elements := make([]any, len(released))
		for i, element := range released {
			elements[i] = containing(element)
		}
		return HaveExactElements(elements...)
	default:
		return Equal(released)
	}
}

func dataOf(events []event) (data []string) {
	for _, e := range events {
		data = append(data, e.Data)
	}
	return data
}
