package upgrade

import (
	"io"
	"maps"
	"net/http"
	"strconv"
	"sync"
)

// call is a step's request to the destination.
type call struct {
	run  string
	step int
}

// Destination is the world outside. It counts the agents' calls, and holds each at its gate.
type Destination struct {
	opened map[Gate]chan struct{}

	mu sync.Mutex
	// begun counts the calls that have arrived, and answered those that have passed their gate.
	begun, answered map[call]int
	runs            map[string]*scripted
}

// NewDestination returns one whose gates are all closed.
func NewDestination() *Destination {
	d := &Destination{opened: map[Gate]chan struct{}{}, begun: map[call]int{}, answered: map[call]int{}, runs: map[string]*scripted{}}
	for _, gate := range gates {
		d.opened[gate] = make(chan struct{})
	}
	return d
}

// Fork is the destination of a world that is restored from a backup of this moment.
// It forgets the calls in flight, since that world must make them again.
func (d *Destination) Fork() *Destination {
	d.mu.Lock()
	defer d.mu.Unlock()
	fork := NewDestination()
	fork.begun, fork.answered, fork.runs = maps.Clone(d.answered), maps.Clone(d.answered), maps.Clone(d.runs)
	return fork
}

// Open lets through the calls that wait at a gate, and those that come later.
func (d *Destination) Open(gate Gate) {
	if !d.isOpen(gate) {
		close(d.opened[gate])
	}
}

func (d *Destination) isOpen(gate Gate) bool {
	select {
	case <-d.opened[gate]:
		return true
	default:
		return false
	}
}

func (d *Destination) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	step, _ := strconv.Atoi(query.Get("step"))
	c := call{query.Get("run"), step}
	d.mu.Lock()
	d.begun[c]++
	run := d.runs[c.run]
	d.mu.Unlock()
	if opened, gated := d.opened[Gate(query.Get("gate"))]; gated {
		select {
		case <-opened:
		case <-r.Context().Done():
			return
		}
	}
	d.mu.Lock()
	d.answered[c]++
	d.mu.Unlock()
	_, _ = io.WriteString(w, run.receipt())
}

func (d *Destination) expect(r *scripted) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.runs[r.id] = r
}

// expected lists the runs that have been submitted.
func (d *Destination) expected() map[string]*scripted {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.runs)
}

func (d *Destination) calls() map[call]int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.begun)
}
