package witness

import (
	"net/http"
	"sync"
)

// releases keeps runs from ending until their test says so. A test then need not race them to the event that it is about.
type releases struct {
	mu sync.Mutex
	// released has a channel for each run of each scope, which its release closes.
	released map[[2]string]chan struct{}
}

// of needs mu to be held.
func (rs *releases) of(scope, run string) chan struct{} {
	key := [2]string{scope, run}
	if rs.released[key] == nil {
		rs.released[key] = make(chan struct{})
	}
	return rs.released[key]
}

func (rs *releases) release(_ http.ResponseWriter, r *http.Request) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, run := range r.URL.Query()["run"] {
		released := rs.of(r.PathValue("scope"), run)
		select {
		case <-released:
		default:
			close(released)
		}
	}
}

// await waits for the release of the request's run, and reports false if the caller left first.
func (rs *releases) await(r *http.Request) bool {
	rs.mu.Lock()
	released := rs.of(r.PathValue("scope"), r.URL.Query().Get("run"))
	rs.mu.Unlock()
	select {
	case <-released:
		return true
	case <-r.Context().Done():
		return false
	}
}
