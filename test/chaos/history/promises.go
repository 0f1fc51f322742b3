package history

import "github.com/agentdrain/agentdrain/internal/run"

// durability goes by the ledger's count, which shows a lost checkpoint even after the next one
// has covered the loss.
func (h *History) durability() (v verdict) {
	sent, acknowledged := map[string]int64{}, map[string]int64{}
	for _, e := range h.Events {
		switch _, stored := h.Runs[e.Run]; {
		case e.Kind == Wrote:
			sent[e.Run]++
		case e.acknowledges():
			acknowledged[e.Run]++
		case !stored && (e.Kind == Submitted || e.Kind == Claimed):
			v.add(Durability, "run %s was %s, and the ledger does not have it", e.Run, e.Kind)
		}
	}
	for id, info := range h.Runs {
		if info.Checkpoints < acknowledged[id] || info.Checkpoints > sent[id] {
			v.add(Durability, "run %s has %d checkpoints, of %d sent and %d acknowledged", id, info.Checkpoints, sent[id], acknowledged[id])
		}
	}
	return v
}

func (h *History) fencing() (v verdict) {
	type write struct {
		run    string
		epoch  int64
		number int
	}
	// floor is the lowest epoch of each run that may still write.
	floor, closed, stale := map[string]int64{}, map[string]bool{}, map[write]bool{}
	for _, e := range h.Events {
		this := write{e.Run, e.Epoch, e.Write}
		if e.acknowledges() && stale[this] {
			v.add(Fencing, "pod %s had lost run %s, and its write %d at epoch %d was acknowledged", e.Pod, e.Run, e.Write, e.Epoch)
		}
		switch e.Kind {
		case Claimed:
			floor[e.Run] = max(floor[e.Run], e.Epoch)
		case HandedOff, Parked:
			floor[e.Run] = max(floor[e.Run], e.Epoch+1)
		case Closed:
			closed[e.Pod] = true
		case Wrote:
			stale[this] = e.Epoch < floor[e.Run] || closed[e.Pod]
		default:
		}
	}
	return v
}

func (h *History) effects() (v verdict) {
	receipts := map[[2]string]string{}
	for _, e := range h.Events {
		key := [2]string{e.Run, e.Effect}
		switch receipt, done := receipts[key]; {
		case e.Kind == Applied && done:
			v.add(Effects, "effect %s of run %s was applied again", e.Effect, e.Run)
		case e.Kind == Applied:
			receipts[key] = e.Value
		case e.Kind == Received && (!done || e.Value != receipt):
			v.add(Effects, "effect %s of run %s returned %q, and the destination gave %q", e.Effect, e.Run, e.Value, receipt)
		}
	}
	return v
}

// completion knows that the suite's handler never fails, and that nobody cancels.
func (h *History) completion() (v verdict) {
	for id, info := range h.Runs {
		held := info.State == run.Held && (info.Cause == run.CauseUnknownEffect || info.Cause == run.CauseCrashLoop)
		if !held && info.State != run.Succeeded {
			v.add(Completion, "run %s is %s %s", id, info.State, info.Cause)
		}
	}
	return v
}

func (h *History) accounting() (v verdict) {
	type podEvent struct {
		pod  string
		kind Kind
	}
	seen, records := map[podEvent]int{}, map[string]int{}
	for _, e := range h.Events {
		seen[podEvent{e.Pod, e.Kind}]++
	}
	finished, handoffs := len(h.Results), 0
	for _, info := range h.Runs {
		handoffs += info.Handoffs
	}
	for _, r := range h.Drains {
		records[r.Pod]++
		finished, handoffs = finished-r.Finished, handoffs-r.HandedOff
		if r.Admitted != r.Finished+r.Failed+r.HandedOff+r.Parked+r.Cancelled+r.Orphaned {
			v.add(Accounting, "the record of pod %s is %+v", r.Pod, r.Tally)
		}
		for kind, recorded := range map[Kind]int{Claimed: r.Admitted, HandedOff: r.HandedOff, Parked: r.Parked} {
			if n := seen[podEvent{r.Pod, kind}]; n > recorded {
				v.add(Accounting, "pod %s %s %d runs, and its record has %d", r.Pod, kind, n, recorded)
			}
		}
	}
	for e := range seen {
		if (e.kind == Closed || e.kind == Claimed) && records[e.pod] != 1 {
			v.add(Accounting, "pod %s has %d records", e.pod, records[e.pod])
		}
	}
	if finished != 0 || handoffs != 0 {
		v.add(Accounting, "the runs show %d more results and %d more handoffs than the records", finished, handoffs)
	}
	return v
}
