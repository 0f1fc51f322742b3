package sidecar

import (
	"context"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/run"
)

// process is an open attach stream.
type process struct {
	handlers map[string]bool
	load     int
	// leftAt is when the process began to stop by itself, in a pod that goes on.
	leftAt time.Time
	// events wait here for the stream. Their number is bounded by the runs that the pod owns.
	events [][]byte
	wake   chan struct{}
	ended  bool
}

// holding is a run that the ledger says, or a process claims, is this pod's.
type holding struct {
	epoch int64
	// process is nil for a run that is lost, and for one that no process has yet claimed from
	// a restarted sidecar.
	process *process
	loss    *ledgerpb.Loss_Kind
	// unread says that the agent, which reads the input of each run, has yet to ask for this one's.
	unread bool
	// input came with the assignment, and is kept until its first read or the end of a step.
	input *[]byte
	// chunks are those of its last checkpoint, if that was large and this sidecar saw it acknowledged.
	chunks chunkSet
	// stepBegan is zero while a write is under way.
	stepBegan time.Time
}

// claim is a run that a process says it is working on.
type claim struct {
	Run   string `json:"run"`
	Epoch int64  `json:"epoch"`
}

func (h *holding) giveTo(process *process) {
	if h.process != nil {
		h.process.load--
	}
	if h.process = process; process != nil {
		process.load++
	}
}

// attach admits a process, and cancels the runs that it claims and the pod has lost.
func (p *pod) attach(name string, handlers []string, claims []claim) *process {
	joined := &process{handlers: map[string]bool{}, wake: make(chan struct{}, 1)}
	for _, handler := range handlers {
		joined.handlers[handler] = true
	}
	p.update(func() {
		joined.send(event{Type: "attached", Level: protocolLevel})
		if !p.drainBegan.IsZero() {
			joined.send(event{Type: "drain"})
		}
		previous := p.processes[name]
		for _, c := range claims {
			if p.runs[c.Run] == nil && !p.welcomed {
				p.runs[c.Run] = &holding{epoch: c.Epoch}
			}
			h := p.runs[c.Run]
			if h != nil && h.epoch == c.Epoch && h.loss == nil && (h.process == nil || h.process == previous) {
				h.giveTo(joined)
			} else {
				joined.send(event{Type: "cancel", Run: c.Run, Epoch: c.Epoch, Reason: string(run.Fenced)})
			}
		}
		if previous != nil {
			joined.leftAt = previous.leftAt
			p.end(previous, ledgerpb.Loss_ABANDONED)
		}
		p.processes[name] = joined
		p.tellLedger()
	})
	return joined
}

// detach takes the end of a stream as the death of its process.
func (p *pod) detach(name string, gone *process) {
	p.update(func() {
		if p.processes[name] != gone {
			return
		}
		if gone.load > 0 {
			p.log.Warn("A process of the agent died with runs", "runs", gone.load)
		}
		delete(p.processes, name)
		p.end(gone, ledgerpb.Loss_CRASHED)
	})
}

func (p *pod) end(gone *process, kind ledgerpb.Loss_Kind) {
	for _, h := range p.runs {
		switch {
		case h.process != gone:
		case h.unread:
			// When two agents die together, one's runs may be sent to the other. They did not kill it.
			p.lose(h, ledgerpb.Loss_ABANDONED)
		default:
			p.lose(h, kind)
		}
	}
	gone.ended = true
	gone.nudge()
	p.tellLedger()
}

func (p *pod) lose(h *holding, kind ledgerpb.Loss_Kind) {
	h.giveTo(nil)
	h.loss = &kind
	p.tellLedger()
}

// taker is the least loaded process that takes new runs for a handler, or for any if it is empty.
func (p *pod) taker(handler string) (best *process) {
	for _, process := range p.processes {
		if process.takes(handler) && (best == nil || process.load < best.load) {
			best = process
		}
	}
	return best
}

func (p *process) takes(handler string) bool {
	return p != nil && p.leftAt.IsZero() && (handler == "" || p.handlers[handler])
}

func (p *pod) deliver(a *ledgerpb.Assignment) {
	if h := p.runs[a.GetRun()]; h != nil {
		if h.epoch >= a.GetEpoch() {
			return
		}
		p.release(a.GetRun(), h.epoch, string(run.Fenced))
	}
	h := &holding{epoch: a.GetEpoch(), stepBegan: time.Now(), unread: p.readsInputs}
	if a.GetHasInput() {
		h.input = new(a.GetInput())
	}
	p.runs[a.GetRun()] = h
	process := p.processes[p.starters[a.GetRun()]]
	if !process.takes(a.GetHandler()) {
		process = p.taker(a.GetHandler())
	}
	if process == nil {
		p.lose(h, ledgerpb.Loss_UNDELIVERED)
		return
	}
	h.giveTo(process)
	process.sendAssignment(a.GetEvent())
}

// release forgets a run, and tells its process unless that gave the run up.
func (p *pod) release(id string, epoch int64, why string) {
	h := p.runs[id]
	if h == nil || h.epoch != epoch {
		return
	}
	if h.process != nil && why != "" {
		h.process.send(event{Type: "cancel", Run: id, Epoch: epoch, Reason: why})
	}
	h.giveTo(nil)
	delete(p.runs, id)
}

// mend makes the registry agree with the ledger, after messages may have been lost.
func (p *pod) mend(owned []*ledgerpb.Assignment) {
	epochs := make(map[string]int64, len(owned))
	for _, a := range owned {
		epochs[a.GetRun()] = a.GetEpoch()
	}
	for id, h := range p.runs {
		if epochs[id] != h.epoch {
			p.release(id, h.epoch, string(run.Fenced))
		}
	}
	for _, a := range owned {
		if p.welcomed {
			p.deliver(a)
		} else if p.runs[a.GetRun()] == nil {
			// An earlier sidecar may have delivered it, to a process that has yet to come back.
			p.runs[a.GetRun()] = &holding{epoch: a.GetEpoch()}
		}
	}
}

// abandonUnclaimed gives processes one lease to come back to a restarted sidecar.
func (p *pod) abandonUnclaimed(ctx context.Context) {
	var deadline time.Time
	waited := p.await(ctx, func() time.Time {
		if !p.welcomed {
			return never
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(p.lease)
		}
		return deadline
	})
	p.update(func() {
		for _, h := range p.runs {
			if waited && h.process == nil && h.loss == nil {
				p.lose(h, ledgerpb.Loss_ABANDONED)
			}
		}
	})
}

func (p *pod) awaitLossesHeard(ctx context.Context) {
	p.await(ctx, func() time.Time {
		for _, h := range p.runs {
			if h.loss != nil {
				return when(!p.connected)
			}
		}
		return already
	})
}

// expectStart refuses a start that no process could take, and otherwise notes who should.
func (p *pod) expectStart(id, handler, starter string) (done func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.taker("") == nil:
		return nil, run.Errorf(run.CodeRefused, "no process of this pod is attached and taking runs")
	case p.taker(handler) == nil:
		return nil, run.Errorf(run.CodeInvalid, "no attached process has the handler %q", handler)
	case !p.connected && !p.drainBegan.IsZero() && time.Now().After(p.propagated()):
		return nil, run.Errorf(run.CodeRefused, "this pod is draining")
	}
	p.starters[id] = starter
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.starters, id)
	}, nil
}

// noteRead is told of each read of a run's part, and returns the part if the sidecar has it.
func (p *pod) noteRead(id, part string) (atHand *[]byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.runs[id]
	if h == nil {
		return nil
	}
	if h.unread = false; part == run.PartInput {
		p.readsInputs, atHand, h.input = true, h.input, nil
	}
	return atHand
}

// endStep times the step that a write ends, and reports whether the run's process is leaving.
func (p *pod) endStep(id string, epoch int64) (leaving bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.runs[id]
	if h == nil || h.epoch != epoch || h.process == nil {
		return false
	}
	if h.unread, h.input = false, nil; !h.stepBegan.IsZero() {
		p.longestStep, h.stepBegan = max(p.longestStep, time.Since(h.stepBegan)), time.Time{}
	}
	return !h.process.leftAt.IsZero()
}

// beginStep starts the clock of the step that follows a checkpoint, which took so long.
func (p *pod) beginStep(id string, epoch int64, took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.longestCheckpoint = max(p.longestCheckpoint, took)
	if h := p.runs[id]; h != nil && h.epoch == epoch {
		h.stepBegan = time.Now()
	}
}
