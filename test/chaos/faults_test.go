package chaos_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
	"github.com/agentdrain/agentdrain/test/chaos/history"
	"github.com/agentdrain/agentdrain/test/testbed"
)

const meanGap = 600 * time.Millisecond

// Most faults are brief. The rest outlast a pod's lease, and the longest the ledger's too.
var lengths = []time.Duration{
	50 * time.Millisecond, 100 * time.Millisecond, 200 * time.Millisecond, 400 * time.Millisecond,
	time.Second, 2 * time.Second, 5 * time.Second,
}

// blow is the pod and the ledger that a fault may fall on, and how long it lasts.
type blow struct {
	*world
	pod    *pod
	ledger int
	length time.Duration
}

// fault strikes, and returns what ends it, or nil if there was nothing to strike.
type fault struct {
	name   string
	weight int
	strike func(blow) (end func())
}

var commonFaults = []fault{
	{"kill-agent", 3, func(b blow) func() { return send(b.pod.agent, syscall.SIGKILL) }},
	{"terminate-agent", 2, func(b blow) func() { return send(b.pod.agent, syscall.SIGTERM) }},
	{"kill-sidecar", 3, func(b blow) func() { return send(b.pod.sidecar, syscall.SIGKILL) }},
	{"kill-ledger", 2, func(b blow) func() { return send(b.ledgers[b.ledger], syscall.SIGKILL) }},
	{"kill-pod", 1, func(b blow) func() { b.pod.kill(); return func() { b.pod.ended.Store(true) } }},
	{"freeze-agent", 2, func(b blow) func() { return freeze(b.pod.agent) }},
	{"freeze-sidecar", 3, func(b blow) func() { return freeze(b.pod.sidecar) }},
	{"freeze-ledger", 2, func(b blow) func() { return freeze(b.ledgers[b.ledger]) }},
	{"partition-pod", 2, func(b blow) func() { b.pod.uplink.Freeze(); return b.pod.uplink.Cut }},
	{"delay-pod", 2, func(b blow) func() { b.pod.uplink.Freeze(); return b.pod.uplink.Thaw }},
	{"drop-ledger-replies", 3, func(b blow) func() { return dropReplies(b.pod.uplink) }},
	{"drop-sidecar-replies", 2, func(b blow) func() { return dropReplies(b.pod.sidecar.fronts[loopbackPort]) }},
	{"drop-controller-replies", 1, func(b blow) func() { return dropReplies(b.service[controlPort]) }},
	{"drain", 3, func(b blow) func() { b.pod.drain.Store(true); return func() {} }},
	{"evict", 2, evict},
}

var postgresFaults = []fault{
	{"crash-database", 1, crashDatabase},
	{"partition-database", 2, func(b blow) func() { b.databaseLines[b.ledger].Freeze(); return b.databaseLines[b.ledger].Cut }},
	{"drop-database-replies", 2, func(b blow) func() { return dropReplies(b.databaseLines[b.ledger]) }},
}

func send(p *process, signal syscall.Signal) func() {
	if !p.signal(signal) {
		return nil
	}
	return func() {}
}

func freeze(p *process) func() {
	if !p.signal(syscall.SIGSTOP) {
		return nil
	}
	return func() { p.signal(syscall.SIGCONT) }
}

func dropReplies(relay *testbed.Relay) func() {
	relay.Mute()
	return relay.Cut
}

// evict calls both hooks, and kills the pod after a grace that may be far too short.
func evict(b blow) func() {
	ctx, cancel := context.WithCancel(b.t.Context())
	for _, prefix := range []string{podconfig.PodHookPrefix, podconfig.AgentHookPrefix} {
		b.background.Go(func() {
			_, _ = exchange(ctx, http.DefaultClient, http.MethodGet, "http://"+b.pod.sidecar.fronts[kubeletPort].Address()+prefix+hookSecret, "")
		})
	}
	return func() {
		cancel()
		b.pod.kill()
		b.pod.ended.Store(true)
	}
}

func crashDatabase(b blow) func() {
	if !b.restarting.TryLock() {
		return nil
	}
	b.postgres.Stop()
	b.postgres.Line.Point("")
	return func() {
		defer b.restarting.Unlock()
		b.postgres.Start()
	}
}

// disturb strikes so many times without waiting for one fault to end, and counts each kind.
func (w *world) disturb(times int) map[string]int {
	kinds := commonFaults
	if w.postgres != nil {
		kinds = slices.Concat(kinds, postgresFaults)
	}
	var deck []fault
	for _, f := range kinds {
		deck = append(deck, slices.Repeat([]fault{f}, f.weight)...)
	}
	var lasting sync.WaitGroup
	defer lasting.Wait()
	random, landed := w.random("faults"), map[string]int{}
	for times > 0 && !w.t.Failed() {
		time.Sleep(time.Duration(random.Int64N(int64(2 * meanGap))))
		f, choice := deck[random.IntN(len(deck))], random.Int()
		b := blow{world: w, ledger: random.IntN(len(w.ledgers)), length: lengths[random.IntN(len(lengths))]}
		var pods []*pod
		if w.await("a pod", func() bool { pods = w.livePods(); return len(pods) > 0 }); len(pods) == 0 {
			break
		}
		b.pod = pods[choice%len(pods)]
		end := f.strike(b)
		if end == nil {
			continue
		}
		times--
		landed[f.name]++
		what := fmt.Sprintf("%s of %s or ledger %d, for %s", f.name, b.pod.name, b.ledger, b.length)
		w.record(history.Event{Kind: history.Fault, Value: what})
		_, _ = fmt.Fprintln(w.log, time.Now().Format(time.RFC3339Nano), "FAULT", what)
		lasting.Go(func() {
			time.Sleep(b.length)
			end()
		})
	}
	return landed
}
