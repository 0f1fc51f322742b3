package upgrade

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	. "github.com/onsi/gomega" //nolint:revive,staticcheck // This package is a test's body.
)

// Site is a ledger and one workload, whose single pod runs ./agent.
type Site interface {
	// Admin calls the workload's runs API.
	Admin(method, verb string, query url.Values, body string) (status int, reply []byte)
	// Follow opens a run's stream through the pod's sidecar.
	Follow(run string) io.ReadCloser
	// SetStepTimeout sets runs.stepTimeout and runs.resume, with a maxCrashes of 1. Zero is no timeout.
	SetStepTimeout(timeout time.Duration, resume string)
}

// Scenario takes a site through the steps of an upgrade.
type Scenario struct {
	Gomega
	Site
	*Destination
}

// description has the fields of a run's description that the steps go by.
type description struct {
	State, Cause, Pod string
	Checkpoints       int
}

func (r *scripted) query(pairs ...string) url.Values {
	query := url.Values{"run": {r.id}}
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(pair[0], pair[1])
	}
	return query
}

func (s *Scenario) must(status int, method, verb string, query url.Values, body string) []byte {
	got, reply := s.Admin(method, verb, query, body)
	s.Expect(got).To(Equal(status), "%s %s?%s: %.300s", method, verb, query.Encode(), reply)
	return reply
}

func (s *Scenario) get(verb string, query url.Values, into any) {
	s.Expect(json.Unmarshal(s.must(http.StatusOK, http.MethodGet, verb, query, ""), into)).To(Succeed())
}

func (s *Scenario) order(verb string, query url.Values, body string) {
	s.must(http.StatusOK, http.MethodPost, verb, query, body)
}

// submit expects 201 for a new run, and 200 for a duplicate. So does signal.
func (s *Scenario) submit(r *scripted, status int) {
	s.expect(r)
	query := r.query("handler", "script")
	if r.unhandled {
		query.Set("handler", "nobody")
	}
	if r.key != "" {
		query.Set("key", r.key)
	}
	s.must(status, http.MethodPost, "submit", query, r.input())
}

func (s *Scenario) signal(r *scripted, status int) {
	s.must(status, http.MethodPost, "signal", r.query("name", "go", "id", "1"), r.signal())
}

func (s *Scenario) describe(r *scripted) (d description) {
	s.get("show", r.query(), &d)
	return d
}

func (s *Scenario) await(r *scripted, matcher OmegaMatcher) {
	s.Eventually(s.describe).WithArguments(r).Should(matcher, "the run %q", r.id)
}

func inState(state string) OmegaMatcher { return HaveField("State", state) }

type event struct{ Kind, Cursor, Data string }

// events reads a stream's data events, up to a number of them or to its end.
func (s *Scenario) events(r *scripted, limit int) (events []event) {
	stream := s.Follow(r.id)
	defer stream.Close()
	for frames := bufio.NewReader(stream); len(events) < limit; {
		var (
			e      event
			length int
		)
		s.Expect(fmt.Fscanln(frames, &e.Kind, &e.Cursor, &length)).To(Equal(3), "the stream of %q", r.id)
		data := make([]byte, length)
		s.Expect(io.ReadFull(frames, data)).To(Equal(length), "the stream of %q", r.id)
		e.Data = string(data)
		switch e.Kind {
		case "data":
			events = append(events, e)
		case "end":
			return events
		}
	}
	return events
}
