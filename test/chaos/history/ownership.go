package history

import (
	"math"
	"time"

	"github.com/anishathalye/porcupine"
)

// register is the model of one run.
type register struct {
	epoch int64
	owned bool
	value string
}

// operation moves the model, and reports whether what was observed is possible from there.
type operation func(register) (bool, register)

var model = porcupine.Model{
	Init: func() any { return register{} },
	Step: func(state, input, _ any) (bool, any) { return input.(operation)(state.(register)) },
}

func claim(epoch int64) operation {
	return func(r register) (bool, register) { return epoch > r.epoch, register{epoch, true, r.value} }
}

// read is apart from claim, because an owner may be deposed between the two.
func read(epoch int64, value string) operation {
	return func(r register) (bool, register) { return r.epoch >= epoch && r.value == value, r }
}

func write(epoch int64, value string, keeps bool) operation {
	return func(r register) (bool, register) { return r.owned && r.epoch == epoch, register{epoch, keeps, value} }
}

// unanswered takes effect only while its writer is the owner.
func unanswered(epoch int64, value string) operation {
	return func(r register) (bool, register) {
		if r.owned && r.epoch == epoch {
			r.value = value
		}
		return true, r
	}
}

type timed struct {
	Event
	at int64
}

func (h *History) ownership() (v verdict) {
	byRun := map[string][]timed{}
	for at, e := range h.Events {
		if e.Run != "" {
			byRun[e.Run] = append(byRun[e.Run], timed{e, int64(at)})
		}
	}
	for id, events := range byRun {
		operations := operationsOf(events)
		if result, ok := h.Results[id]; ok {
			end := int64(len(h.Events))
			operations = append(operations, porcupine.Operation{Input: read(0, result), Call: end, Return: end})
		}
		if outcome := porcupine.CheckOperationsTimeout(model, operations, time.Minute); outcome != porcupine.Ok {
			v.add(Ownership, "porcupine's verdict on run %s is %s", id, outcome)
		}
	}
	return v
}

func operationsOf(events []timed) (operations []porcupine.Operation) {
	add := func(op operation, call, reply int64) {
		operations = append(operations, porcupine.Operation{Input: op, Call: call, Return: reply})
	}
	for i, e := range events {
		switch e.Kind {
		case Claimed:
			// Nobody outside sees a claim begin.
			add(claim(e.Epoch), 0, e.at)
			add(read(e.Epoch, e.Value), 0, e.at)
		case Wrote, Returned:
			if reply, found := replyTo(e, events[i:]); found {
				add(write(e.Epoch, e.Value, reply.Kind == Continued), e.at, reply.at)
			} else if until := deposedBy(e.Epoch, events); until > e.at {
				// After that it could do nothing, so the search need not carry it further.
				add(unanswered(e.Epoch, e.Value), e.at, until)
			}
		default:
		}
	}
	return operations
}

func replyTo(call timed, later []timed) (timed, bool) {
	for _, e := range later {
		if e.acknowledges() && e.Epoch == call.Epoch && e.Write == call.Write {
			return e, true
		}
	}
	return timed{}, false
}

func deposedBy(epoch int64, events []timed) int64 {
	for _, e := range events {
		if e.Kind == Claimed && e.Epoch > epoch {
			return e.at
		}
	}
	return math.MaxInt64
}
