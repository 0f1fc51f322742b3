// Package witness is the outside world of a test. Agents tell it when each step
// starts and ends, so what was lost, repeated or stalled is known without asking the product.
package witness

import (
	"encoding/json"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"
)

// Port is where the witness's pod listens.
const Port = 9000

// Event is the start or the end of a step.
type Event struct {
	Run  string `json:"run"`
	Step int    `json:"step"`
	End  bool   `json:"end"`
	// Source is the address that the report came from.
	Source string `json:"source"`
	// At counts from the witness's start, so that no change to a wall clock looks like a stall.
	At time.Duration `json:"at"`
}

type log struct {
	began  time.Time
	mu     sync.Mutex
	scopes map[string][]Event
}

// Handler serves these routes:
//
//	GET  /{scope}/step?run=ID&step=N&at=start|end  records an event
//	GET  /{scope}/events                           lists the scope's events, the oldest first
//	POST /{scope}/release?run=ID&run=...           releases runs
//	GET  /{scope}/released?run=ID                  answers once the run is released
//	GET  /{scope}/block/{N}/step?...               records an event, but those of step N only once the run is released
func Handler() http.Handler {
	l := &log{began: time.Now(), scopes: map[string][]Event{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{scope}/step", l.record)
	mux.HandleFunc("GET /{scope}/events", l.list)
	rs := &releases{released: map[[2]string]chan struct{}{}}
	mux.HandleFunc("POST /{scope}/release", rs.release)
	mux.HandleFunc("GET /{scope}/released", func(_ http.ResponseWriter, r *http.Request) { rs.await(r) })
	mux.HandleFunc("GET /{scope}/block/{step}/step", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("step") != r.PathValue("step") || rs.await(r) {
			l.record(w, r)
		}
	})
	return mux
}

func (l *log) record(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	run, at := query.Get("run"), query.Get("at")
	step, err := strconv.Atoi(query.Get("step"))
	if err != nil || step < 0 || run == "" || at != "start" && at != "end" {
		http.Error(w, "want ?run=ID&step=N&at=start|end", http.StatusBadRequest)
		return
	}
	source, _, _ := net.SplitHostPort(r.RemoteAddr)
	scope := r.PathValue("scope")
	l.mu.Lock()
	defer l.mu.Unlock()
	l.scopes[scope] = append(l.scopes[scope], Event{Run: run, Step: step, End: at == "end", Source: source, At: time.Since(l.began)})
}

func (l *log) list(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	events := slices.Clone(l.scopes[r.PathValue("scope")])
	l.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(events)
}
