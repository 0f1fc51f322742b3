package sidecar

import (
	"net/http"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/loopback"
)

// mostSlots is what a pod with no limit offers at once.
const mostSlots = 100

// serveSlots lets a queue's poller wait until this pod could run what it would receive.
func (s *Sidecar) serveSlots(w http.ResponseWriter, r *http.Request) error {
	query := loopback.ParseQuery(r.URL.RawQuery)
	patience := time.Now().Add(query.Duration("wait"))
	if query.Err != nil {
		return query.Err
	}
	var (
		p        = s.pod
		free     int
		draining bool
	)
	p.await(r.Context(), func() time.Time {
		free, draining = p.freeSlots(), !p.drainBegan.IsZero()
		return earliest(when(free > 0 || draining), patience)
	})
	if draining {
		return run.Errorf(run.CodeRefused, "this pod is draining")
	}
	loopback.WriteJSON(w, http.StatusOK, map[string]int{"free": free})
	return nil
}

func (p *pod) freeSlots() int {
	switch {
	case !p.connected || p.taker("") == nil:
		return 0
	case p.maxRuns == 0:
		return mostSlots
	default:
		return max(0, min(mostSlots, p.maxRuns-len(p.runs)))
	}
}
