package state

import (
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// Request asks for a new run.
type Request struct {
	ID      string
	Handler string
	Key     string
	Trace   run.Trace
	// InputSize is in bytes.
	InputSize int64
	// Expected is its running time, and Within the time from now to its deadline. Either may be zero.
	Expected, Within time.Duration
}

// CheckRepeat refuses a request that comes with this run's ID, unless it is the request that created it.
func (r *Run) CheckRepeat(request Request, input Earlier) error {
	var differs string
	switch {
	case request.Handler != r.Handler:
		differs = "handler"
	case request.Key != r.Key:
		differs = "key"
	case input != SameAsEarlier:
		differs = "input"
	default:
		return nil
	}
	return run.Errorf(run.CodeConflict, "the ID %q is taken by a run with another %s", r.ID, differs)
}

// Submit creates a run for any pod. If the ID is taken, it returns that run and changes nothing.
func (w *Workload) Submit(request Request, now time.Time) (r *Run, created bool) {
	if r := w.runs[request.ID]; r != nil {
		return r, false
	}
	r = &Run{
		ID: request.ID, Handler: request.Handler, Expected: request.Expected, Key: request.Key, Trace: request.Trace,
		Created: w.nextMoment(now), State: run.Pending, Since: now, EndBytes: request.InputSize,
	}
	if request.Within > 0 {
		r.Deadline = now.Add(request.Within)
	}
	if r.Key != "" {
		r.Place = r.Created
	}
	w.add(r)
	w.runChanged(r)
	w.news = max(w.news, Routine)
	return r, true
}

// Start is Submit for one pod, which takes the run now or refuses it.
func (w *Workload) Start(p *Pod, request Request, now time.Time) (r *Run, created bool, err error) {
	if r := w.runs[request.ID]; r != nil {
		return r, false, nil
	}
	if w.threads[request.Key] != nil {
		return nil, false, run.Errorf(run.CodeRefused, "an earlier run with the key %q has not ended; submit this one to queue it", request.Key)
	}
	switch {
	case !p.admits(now):
		err = run.Errorf(run.CodeRefused, "pod %s is draining", p.Name)
	case w.room(p) == 0:
		err = run.Errorf(run.CodeRefused, "pod %s has its %d runs (runs.maxPerPod)", p.Name, w.Policy.MaxPerPod)
	}
	if err != nil {
		p.Tally.Refused++
		w.podChanged(p)
		return nil, false, err
	}
	r, _ = w.Submit(request, now)
	w.change(r, func() { w.assign(r, p, now) })
	return r, true, nil
}

// nextMoment returns now, or a microsecond after the last moment that it returned if that is later. Both stores
// keep microseconds, so these times order runs.
func (w *Workload) nextMoment(now time.Time) time.Time {
	w.lastMoment = w.lastMoment.Add(time.Microsecond)
	if at := now.UTC().Truncate(time.Microsecond); at.After(w.lastMoment) {
		w.lastMoment = at
	}
	return w.lastMoment
}

// Latest is a time by which every run that has ended so far had ended, whatever the clock has done.
func (w *Workload) Latest(now time.Time) time.Time {
	if w.lastMoment.After(now) {
		return w.lastMoment
	}
	return now
}
