package history

import (
	"slices"
	"testing"

	"github.com/agentdrain/agentdrain/internal/run"
)

// sound has a handoff, then a crash with a checkpoint in flight that was stored.
func sound() *History {
	return &History{
		Events: []Event{
			0:  {Kind: Submitted, Run: "r"},
			1:  {Kind: Claimed, Pod: "a", Run: "r", Epoch: 1},
			2:  {Kind: Applied, Run: "r", Effect: "e", Value: "receipt"},
			3:  {Kind: Received, Pod: "a", Run: "r", Epoch: 1, Effect: "e", Value: "receipt"},
			4:  {Kind: Wrote, Pod: "a", Run: "r", Epoch: 1, Write: 1, Value: "one"},
			5:  {Kind: HandedOff, Pod: "a", Run: "r", Epoch: 1, Write: 1},
			6:  {Kind: Claimed, Pod: "b", Run: "r", Epoch: 2, Value: "one"},
			7:  {Kind: Wrote, Pod: "b", Run: "r", Epoch: 2, Write: 2, Value: "two"},
			8:  {Kind: Claimed, Pod: "b", Run: "r", Epoch: 3, Value: "two"},
			9:  {Kind: Wrote, Pod: "a", Run: "r", Epoch: 1, Write: 9, Value: "late"},
			10: {Kind: Returned, Pod: "b", Run: "r", Epoch: 3, Value: "end"},
		},
		Runs:    map[string]run.Info{"r": {State: run.Succeeded, Checkpoints: 2, Handoffs: 1}},
		Results: map[string]string{"r": "end"},
		Drains: []run.DrainRecord{
			{Pod: "a", Tally: run.Tally{Admitted: 1, HandedOff: 1}},
			{Pod: "b", Tally: run.Tally{Admitted: 2, Orphaned: 1, Finished: 1}},
		},
	}
}

func TestEachCheckCatchesItsOwnViolation(t *testing.T) {
	add := func(e Event) func(*History) { return func(h *History) { h.Events = append(h.Events, e) } }
	for name, c := range map[string]struct {
		change func(*History)
		want   []Promise
	}{
		"none":                     {func(*History) {}, nil},
		"an unanswered write lost": {func(h *History) { h.Events[8].Value = "one" }, nil},
		"an old state":             {func(h *History) { h.Events[6].Value = "" }, []Promise{Ownership}},
		"two owners of an epoch":   {func(h *History) { h.Events[8].Epoch, h.Events[10].Epoch = 2, 2 }, []Promise{Ownership}},
		"a stale result":           {func(h *History) { h.Results["r"] = "late" }, []Promise{Ownership}},
		"a stale write":            {add(Event{Kind: Continued, Pod: "a", Run: "r", Epoch: 1, Write: 9}), []Promise{Ownership, Fencing}},
		"a lost run":               {add(Event{Kind: Submitted, Run: "lost"}), []Promise{Durability}},
		"a lost checkpoint":        {func(h *History) { h.Runs["r"] = run.Info{State: run.Succeeded, Handoffs: 1} }, []Promise{Durability}},
		"a doubled effect":         {add(Event{Kind: Applied, Run: "r", Effect: "e"}), []Promise{Effects}},
		"an invented receipt":      {func(h *History) { h.Events[3].Value = "other" }, []Promise{Effects}},
		"a stuck run":              {func(h *History) { h.Runs["stuck"] = run.Info{State: run.Pending} }, []Promise{Completion}},
		"a wrong sum":              {func(h *History) { h.Drains[1].Orphaned = 0 }, []Promise{Accounting}},
		"a missing record":         {add(Event{Kind: Closed, Pod: "c"}), []Promise{Accounting}},
	} {
		t.Run(name, func(t *testing.T) {
			h := sound()
			c.change(h)
			violations := h.Check()
			if !slices.EqualFunc(violations, c.want, func(v Violation, p Promise) bool { return v.Promise == p }) {
				t.Errorf("got %v, want %v", violations, c.want)
			}
		})
	}
}
