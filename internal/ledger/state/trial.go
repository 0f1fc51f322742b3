package state

import (
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// accept ends a run's trial, if it has one: the pod's code has made progress with it.
func (w *Workload) accept(r *Run, p *Pod) {
	if r.OnTrial && p.Revision == w.Policy.Target {
		w.Accepted++
		w.changes.Meta = true
	}
	r.Revision, r.OnTrial, r.Blames = p.Revision, false, false
}

// reject ends a run's trial as a failure, and keeps the run away from that revision.
func (w *Workload) reject(r *Run, p *Pod) {
	r.RejectedBy, r.departure = append(r.RejectedBy, p.Revision), run.AfterRejection
	if p.Revision == w.Policy.Target {
		w.Rejected++
		r.Blames, w.changes.Meta = true, true
	}
}

// withdrawBlame takes a rejection back, because the run has failed on its own old code too.
func (w *Workload) withdrawBlame(r *Run) {
	if r.Blames {
		w.Rejected--
		r.Blames, w.changes.Meta, w.news = false, true, Urgent
	}
}

// clearGate resets the counts for a new target revision, and resumes the runs that were Held until there was one.
func (w *Workload) clearGate(now time.Time) {
	w.Accepted, w.Rejected, w.wave, w.Handlers = 0, 0, wave{}, nil
	for _, p := range w.pods {
		w.rememberHandlers(p)
	}
	for _, r := range w.triedOnNewCode.Items() {
		if len(r.RejectedBy) == 0 {
			continue
		}
		w.change(r, func() {
			r.Blames = false
			r.RejectedBy = slices.DeleteFunc(r.RejectedBy, func(revision string) bool { return revision == w.Policy.Target })
			if r.State == run.Held && r.Cause == run.CauseRejected {
				r.enter(run.Pending, "", now)
			}
		})
	}
}
