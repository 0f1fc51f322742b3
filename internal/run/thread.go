package run

import "cmp"

// A thread is the live runs that share a Key. Only the first of them may be placed.

func byPlace(a, b *Run) bool { return cmp.Or(a.Place.Compare(b.Place), cmp.Compare(a.ID, b.ID)) < 0 }

// join puts a run that is not yet indexed in its thread.
func (w *Workload) join(r *Run) {
	if r.Key == "" {
		return
	}
	markIn(w.threads, r.Key, byPlace, r, 1)
	first, _ := w.threads[r.Key].Min()
	r.behind = first != r
}

// leave takes an ended run out of its thread, and gives the next its turn.
func (w *Workload) leave(r *Run) {
	if r.Key == "" {
		return
	}
	markIn(w.threads, r.Key, byPlace, r, -1)
	if thread := w.threads[r.Key]; thread != nil {
		next, _ := thread.Min()
		w.unindex(next)
		next.behind = false
		w.index(next)
	}
}
