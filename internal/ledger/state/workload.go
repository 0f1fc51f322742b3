package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/agentdrain/agentdrain/internal/run"
)

// Meta is what is stored of a workload apart from its runs and pods. Its JSON is a stored format.
type Meta struct {
	run.Ref
	NamespaceUID string `json:"namespaceUID"`
	// Hidden marks the workload of an earlier namespace of the same name.
	Hidden    bool       `json:"hidden,omitzero"`
	DeletedAt time.Time  `json:"deletedAt,omitzero"`
	Policy    run.Policy `json:"policy"`
	// Accepted and Rejected count the trials on Policy.Target that have ended.
	Accepted int     `json:"accepted,omitzero"`
	Rejected int     `json:"rejected,omitzero"`
	Timings  timings `json:"timings,omitzero"`
	// Handlers are those that the pods of Policy.Target have had, in order. One past MaxHandlers means too many to remember.
	Handlers []string `json:"handlers,omitempty"`
}

// Image is what the store holds of a workload, less its payloads and ended runs.
type Image struct {
	Meta    Meta
	Pods    []*Pod
	Live    []*Run
	Ended   map[run.State]int
	Records []run.DrainRecord
	// LastMoment is the latest time at which any stored run was created or ended.
	LastMoment time.Time
}

// Workload is the live state of one workload. It is not safe for concurrent use.
type Workload struct {
	Meta

	pods     []*Pod
	podByUID map[string]*Pod
	records  []run.DrainRecord

	// runs holds every live run, and an ended one until its change is committed.
	runs       map[string]*Run
	counts     map[run.State]int
	lastMoment time.Time
	queues     map[class]*runSet
	// dormant holds Pending and Parked runs by the version of their checkpoint.
	dormant              map[string]*runSet
	threads              map[string]*runSet
	held, trials, timers *runSet
	// waiting holds the queued runs by their handler, and steps the Running runs by the age of their step.
	waiting     map[string]*runSet
	steps       *runSet
	hungChecked time.Time
	hungCount   int
	// triedOnNewCode holds the runs that are on trial or were rejected, which are all that a new revision touches.
	triedOnNewCode *runSet
	wave           wave

	changes       Changes
	news          News
	needsDispatch bool
	timingsSaved  time.Time
	timingsDirty  bool
}

// Changes is what must be committed, in one transaction, before the Notices are sent.
type Changes struct {
	Meta     bool
	Runs     []Change
	Pods     []*Pod
	GonePods []*Pod
	Records  []run.DrainRecord
	Resets   []Reset
	Turns    []EndedTurn
	History  []Entry
	Metrics  Metrics
	Notices  []Notice
	News     News
}

// Change is a run to write. Was is nil if it is new.
type Change struct {
	*Run
	Was *Stored
}

// News says how soon the controller should look at the View again.
type News int

// The values of News.
const (
	NoNews News = iota
	Routine
	Urgent
)

// Notice is something to tell a pod's sidecar. With neither field set, the pod itself has changed.
type Notice struct {
	Pod      *Pod
	Assigned *Assignment
	Released *Release
}

// Assignment gives a run to a pod.
type Assignment struct {
	Run     string `json:"run"`
	Epoch   int64  `json:"epoch"`
	Handler string `json:"handler"`
	// Checkpoints is zero when the run starts from its input.
	Checkpoints int64     `json:"checkpoints"`
	Key         string    `json:"key,omitzero"`
	Trace       run.Trace `json:"trace,omitzero"`
	Woken       *Wake     `json:"signal,omitempty"`
}

// Assignment describes a Running run to its owner.
func (r *Run) Assignment() *Assignment {
	return &Assignment{Run: r.ID, Epoch: r.Epoch, Handler: r.Handler, Checkpoints: r.Checkpoints, Key: r.Key, Trace: r.Trace, Woken: r.Woken}
}

// Release takes a run from a pod. Why is empty if the pod gave it up.
type Release struct {
	Run   string
	Epoch int64
	Why   run.Revocation
}

// Restore rebuilds a workload. Every lease starts afresh, with OutageGrace added.
func Restore(image Image, now time.Time) *Workload {
	w := &Workload{
		Meta: image.Meta, records: image.Records, lastMoment: image.LastMoment,
		podByUID: map[string]*Pod{}, runs: map[string]*Run{}, counts: map[run.State]int{},
		queues: map[class]*runSet{}, dormant: map[string]*runSet{}, threads: map[string]*runSet{},
		held: newRunSet(byAge), trials: newRunSet(byAge), timers: newRunSet(byDue),
		waiting: map[string]*runSet{}, steps: newRunSet(byProgress), triedOnNewCode: newRunSet(byAge),
	}
	maps.Copy(w.counts, image.Ended)
	for _, p := range image.Pods {
		p.leaseUntil = now.Add(w.Policy.Lease + OutageGrace)
		w.addPod(p)
	}
	slices.SortFunc(image.Live, func(a, b *Run) int { return a.Place.Compare(b.Place) })
	for _, r := range image.Live {
		r.stored, r.progress = &Stored{r.Epoch, r.State}, now
		w.add(r)
		w.lastMoment = slices.MaxFunc([]time.Time{w.lastMoment, r.Created, r.Place}, time.Time.Compare)
	}
	return w
}

func (w *Workload) add(r *Run) {
	w.runs[r.ID] = r
	w.join(r)
	w.index(r)
}

// Run returns a run that is in memory, or nil.
func (w *Workload) Run(id string) *Run { return w.runs[id] }

// Recall brings an ended run back from the store, until the next Flush.
func (w *Workload) Recall(r *Run) {
	r.stored = &Stored{r.Epoch, r.State}
	w.runs[r.ID] = r
	w.changes.Runs = append(w.changes.Runs, Change{Run: r})
}

// Tick expires leases, ends drains and fires timers.
func (w *Workload) Tick(now time.Time) {
	for _, p := range w.pods {
		w.checkLease(p, now)
		w.advance(p, now)
		if p.Phase == run.Draining {
			// A run may have grown too old to finish in place, so the controller must look again.
			w.news = max(w.news, Routine)
		}
	}
	w.expire(now)
	w.checkHung(now)
	w.saveTimings(now)
}

// Flush places the runs that can be placed, and returns all that has changed since the last Flush.
func (w *Workload) Flush(now time.Time) Changes {
	if w.needsDispatch {
		w.dispatch(now)
		w.needsDispatch = false
	}
	changes := w.changes
	changes.News, changes.Runs = w.news, nil
	for _, change := range w.changes.Runs {
		r := change.Run
		if r.dirty && !r.forgotten {
			changes.Runs = append(changes.Runs, Change{r, r.stored})
			r.dirty, r.stored = false, &Stored{r.Epoch, r.State}
		}
		if r.State.Ended() {
			delete(w.runs, r.ID)
		}
	}
	for _, p := range changes.Pods {
		p.dirty = false
	}
	w.changes, w.news = Changes{}, NoNews
	return changes
}

// change is the only way to alter a run, so that the indexes and the store follow.
func (w *Workload) change(r *Run, alter func()) {
	state, epoch, onTrial := r.State, r.Epoch, r.OnTrial
	w.unindex(r)
	alter()
	w.index(r)
	w.runChanged(r)
	if state != r.State || epoch != r.Epoch {
		w.recordTransition(r)
	}
	if r.State == run.Succeeded || r.State == run.Cancelled {
		r.Questions.Open, r.Mismatch = nil, nil
	}
	if r.State.Ended() && !state.Ended() && r.Key != "" {
		w.endTurn(r)
	}
	if state != r.State {
		w.news = max(w.news, Routine)
	}
	if onTrial != r.OnTrial {
		w.news = Urgent
	}
}

func (w *Workload) runChanged(r *Run) {
	if !r.dirty {
		r.dirty = true
		w.changes.Runs = append(w.changes.Runs, Change{Run: r})
	}
}

func (w *Workload) podChanged(p *Pod) {
	if !p.dirty {
		p.dirty = true
		w.changes.Pods = append(w.changes.Pods, p)
	}
}

func (w *Workload) notify(n Notice) { w.changes.Notices = append(w.changes.Notices, n) }

func (w *Workload) addPod(p *Pod) {
	p.runs, p.suspects = newRunSet(byAge), map[int]int{}
	w.pods, w.podByUID[p.UID] = append(w.pods, p), p
}

type runSet = btree.BTreeG[*Run]

func newRunSet(less func(a, b *Run) bool) *runSet {
	return btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})
}

func byAge(a, b *Run) bool {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) < 0
}

func byDue(a, b *Run) bool {
	if !a.due.Equal(b.due) {
		return a.due.Before(b.due)
	}
	return byAge(a, b)
}

// byTurn orders a queue: runs that have already begun come before new ones, and then the oldest comes first.
func byTurn(a, b *Run) bool {
	if a.underWay() != b.underWay() {
		return a.underWay()
	}
	return byAge(a, b)
}

func (r *Run) underWay() bool { return r.Epoch > 0 }
