package integration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	. "github.com/onsi/gomega"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

const (
	stepsHandler = "steps"
	stepTime     = 60 * time.Millisecond

	// rejectingImage fails every run that it is asked to resume.
	rejectingImage = "agent:rejects"
	// missingImage never starts.
	missingImage = "agent:missing"
)

// witness is the agents' code, and counts what they do without asking the product.
type witness struct {
	// extra handlers are given to every agent that starts.
	extra map[string]agentdrain.Handler

	mu       sync.Mutex
	runs     map[string]*trace
	finished bool
}

type trace struct {
	// steps counts how often each step was begun.
	steps       map[int]int
	pods        []string
	checkpoints int
	// withheld keeps a step from ending; stuck says that one has been.
	withheld, stuck bool
}

func newWitness() *witness {
	return &witness{runs: map[string]*trace{}, extra: map[string]agentdrain.Handler{}}
}

func runIDs(prefix string, n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprintf("%s-run%d", prefix, i))
	}
	return ids
}

func (w *witness) with(id string, use func(*trace)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.runs[id] == nil {
		w.runs[id] = &trace{steps: map[int]int{}}
	}
	use(w.runs[id])
}

// steps is a handler whose runs go on until finish.
func (w *witness) steps(pod, image string) agentdrain.Handler {
	return func(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
		if image == rejectingImage && run.State != nil {
			return nil, errors.New("this code cannot read the checkpoint")
		}
		w.with(run.ID, func(t *trace) { t.pods = append(t.pods, pod) })
		step, _ := strconv.Atoi(string(run.State))
		for ; ; step++ {
			last, err := w.step(ctx, run.ID, step)
			if last || err != nil {
				return []byte("done"), err
			}
			if err := run.Checkpoint(ctx, []byte(strconv.Itoa(step+1))); err != nil {
				return nil, err
			}
			w.with(run.ID, func(t *trace) { t.checkpoints++ })
		}
	}
}

func (w *witness) step(ctx context.Context, id string, step int) (last bool, err error) {
	w.with(id, func(t *trace) { t.steps[step]++ })
	for stuck := true; stuck; {
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(stepTime):
		}
		w.with(id, func(t *trace) {
			t.stuck = t.withheld
			stuck, last = t.stuck, w.finished
		})
	}
	return last, nil
}

func (w *witness) finish() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.finished = true
}

// withhold keeps a run from its next checkpoint, and returns once it is stuck.
func (w *witness) withhold(id string) {
	w.with(id, func(t *trace) { t.withheld = true })
	Eventually(func() (stuck bool) {
		w.with(id, func(t *trace) { stuck = t.stuck })
		return stuck
	}).Should(BeTrue())
}

func (w *witness) release(id string) { w.with(id, func(t *trace) { t.withheld = false }) }

func (w *witness) checkpoints(id string) (n int) {
	w.with(id, func(t *trace) { n = t.checkpoints })
	return n
}

// path names the pods that have worked on a run, in order.
func (w *witness) path(id string) (pods []string) {
	w.with(id, func(t *trace) { pods = slices.Clone(t.pods) })
	return pods
}

// repeated names a run once for each step that it did again.
func (w *witness) repeated() (ids []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, t := range w.runs {
		for _, n := range t.steps {
			ids = append(ids, slices.Repeat([]string{id}, n-1)...)
		}
	}
	return ids
}
