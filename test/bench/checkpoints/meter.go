package main

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/agentdrain/agentdrain/test/bench/stack"
)

const (
	stateSize = 4 << 10
	// warmUp starts when the last run takes its first step.
	warmUp = 300 * time.Millisecond
)

// meter times a step as the gap between a run's requests for a state, so every subject is timed alike.
type meter struct {
	mu     sync.Mutex
	runs   int
	window time.Duration
	asked  map[string]time.Time
	// assembled closes when every run has asked once, so that early runs cannot starve late ones of their start.
	assembled chan struct{}
	opens     time.Time
	reading   reading
}

type reading struct {
	// milliseconds has each step that overlaps the window.
	milliseconds []float64
	// steps counts each by its share within the window, or slow runs in lockstep could all miss it.
	steps float64
}

// next is a run's next state, or nil when it should end.
func (m *meter) next(id string) []byte {
	if isBrief(id) {
		return stack.Noise(stateSize)
	}
	assembled, more := m.record(id)
	if !more {
		return nil
	}
	<-assembled
	return stack.Noise(stateSize)
}

func (m *meter) record(id string) (assembled <-chan struct{}, more bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now, before := time.Now(), m.asked[id]
	m.asked[id] = now
	if m.opens.IsZero() {
		if len(m.asked) == m.runs {
			for id := range m.asked {
				m.asked[id] = now
			}
			m.opens = now.Add(warmUp)
			close(m.assembled)
		}
		return m.assembled, true
	}
	from, to := before.Sub(m.opens), now.Sub(m.opens)
	if within := min(to, m.window) - max(from, 0); within > 0 {
		m.reading.milliseconds = append(m.reading.milliseconds, (to-from).Seconds()*1000)
		m.reading.steps += float64(within) / float64(to-from)
	}
	return m.assembled, to < m.window
}

func (m *meter) measure(execute func(id string) error, prefix string, runs int, window time.Duration) (reading, error) {
	m.mu.Lock()
	m.runs, m.window, m.opens, m.reading = runs, window, time.Time{}, reading{}
	m.asked, m.assembled = map[string]time.Time{}, make(chan struct{})
	m.mu.Unlock()
	ended := make(chan error, runs)
	for i := range runs {
		go func() { ended <- execute(fmt.Sprint(prefix, "-", i)) }()
	}
	for range runs {
		if err := <-ended; err != nil {
			return reading{}, err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.reading.steps == 0 {
		return reading{}, errors.New("no step fell within the window")
	}
	return m.reading, nil
}

// brief begins the IDs of runs that end after one step.
const brief = "brief"

func isBrief(id string) bool { return strings.HasPrefix(id, brief) }

// inBriefRuns takes each step in a run of its own, so the meter times whole runs.
func (m *meter) inBriefRuns(execute func(id string) error) func(id string) error {
	return func(id string) (err error) {
		for n := 0; err == nil && m.next(id) != nil; n++ {
			err = execute(fmt.Sprint(brief, "-", id, "-", n))
		}
		return err
	}
}
