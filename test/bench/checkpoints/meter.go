package main

import (
	"errors"
	"fmt"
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
	mu      sync.Mutex
	runs    int
	asked   map[string]time.Time
	opens   time.Time
	window  time.Duration
	steps   []float64
	stopped bool
	// assembled closes when every run has asked once, so that early runs cannot starve late ones of their start.
	assembled chan struct{}
}

// next is a run's next state, or nil when it should end.
func (m *meter) next(id string) []byte {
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
	switch {
	case m.opens.IsZero():
		if len(m.asked) == m.runs {
			m.opens = now.Add(warmUp)
			close(m.assembled)
		}
	case now.Sub(m.opens) > m.window:
		m.stopped = true
	case now.After(m.opens):
		m.steps = append(m.steps, now.Sub(before).Seconds()*1000)
	}
	return m.assembled, !m.stopped
}

// measure returns the milliseconds of each step that ended within the window.
func (m *meter) measure(execute func(id string) error, prefix string, runs int, window time.Duration) ([]float64, error) {
	m.mu.Lock()
	m.runs, m.window, m.asked, m.opens, m.steps, m.stopped = runs, window, map[string]time.Time{}, time.Time{}, nil, false
	m.assembled = make(chan struct{})
	m.mu.Unlock()
	ended := make(chan error, runs)
	for i := range runs {
		go func() { ended <- execute(fmt.Sprint(prefix, "-", i)) }()
	}
	for range runs {
		if err := <-ended; err != nil {
			return nil, err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.steps) == 0 {
		return nil, errors.New("no step ended within the window")
	}
	return m.steps, nil
}
