package state

import (
	"cmp"
	"slices"

	"github.com/agentdrain/agentdrain/internal/run"
)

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
	// A retried turn that keeps its place goes ahead of the one that was next.
	if second, ok := w.threads[r.Key].GetAt(1); ok && !second.behind {
		w.setBehind(second, true)
	}
}

func (w *Workload) setBehind(r *Run, behind bool) {
	w.unindex(r)
	r.behind = behind
	w.index(r)
}

// EndedTurn is what a run leaves to its thread when it ends.
type EndedTurn struct {
	Key string
	// Bookmark replaces the thread's, unless it is empty.
	Bookmark  string
	Succeeded bool
	// ClearsBookmark says that the turn succeeded without ever keeping one, so that the thread's is out of date.
	ClearsBookmark bool
}

// endTurn is called when a run with a key has just ended.
func (w *Workload) endTurn(r *Run) {
	// The store orders turns by their ends, so those must rise even if the clock steps back.
	r.Since = w.nextMoment(r.Since)
	if succeeded := r.State == run.Succeeded; succeeded || r.Bookmark != "" {
		w.changes.Turns = append(w.changes.Turns, EndedTurn{r.Key, r.Bookmark, succeeded, succeeded && !r.Bookmarked})
	}
	r.Bookmark = ""
	w.leave(r)
}

// overtakenInMemory reports whether a turn has begun since this one failed, among those that the store cannot yet show as ended.
func (w *Workload) overtakenInMemory(r *Run) bool {
	if thread := w.threads[r.Key]; thread != nil && slices.ContainsFunc(thread.Items(), (*Run).underWay) {
		return true
	}
	return slices.ContainsFunc(w.changes.Runs, func(other Change) bool {
		return other.Key == r.Key && other.underWay() && other.State.Ended() && other.Since.After(r.Since)
	})
}

// leave takes an ended run out of its thread, and gives the next its turn.
func (w *Workload) leave(r *Run) {
	if r.Key == "" {
		return
	}
	markIn(w.threads, r.Key, byPlace, r, -1)
	if thread := w.threads[r.Key]; thread != nil {
		next, _ := thread.Min()
		w.setBehind(next, false)
	}
}
