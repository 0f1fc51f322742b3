package run

import "time"

// Request asks for a new run.
type Request struct {
	ID       string
	Handler  string
	Expected time.Duration
}

// Submit creates a run for any pod. If the ID is taken, it returns that run and changes nothing.
func (w *Workload) Submit(request Request, now time.Time) (r *Run, created bool) {
	if r := w.runs[request.ID]; r != nil {
		return r, false
	}
	// Microseconds are what every store can order by.
	w.lastCreated = w.lastCreated.Add(time.Microsecond)
	if at := now.UTC().Truncate(time.Microsecond); at.After(w.lastCreated) {
		w.lastCreated = at
	}
	r = &Run{
		ID: request.ID, Handler: request.Handler, Expected: request.Expected,
		Created: w.lastCreated, State: Pending, Since: now,
	}
	w.runs[r.ID] = r
	w.index(r)
	w.runChanged(r)
	w.news = max(w.news, Routine)
	return r, true
}

// Start is Submit for one pod, which takes the run now or refuses it.
func (w *Workload) Start(p *Pod, request Request, now time.Time) (r *Run, created bool, err error) {
	if r := w.runs[request.ID]; r != nil {
		return r, false, nil
	}
	switch {
	case !p.admits(now):
		err = Errorf(CodeRefused, "pod %s is draining", p.Name)
	case w.room(p) == 0:
		err = Errorf(CodeRefused, "pod %s has its %d runs (runs.maxPerPod)", p.Name, w.Policy.MaxPerPod)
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
