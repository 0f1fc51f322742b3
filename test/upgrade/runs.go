// Package upgrade puts runs in every state on the last release, and checks what becomes of them in an upgrade.
// The system test in this directory and an e2e spec both take these steps.
//
// It speaks the runs API and the loopback protocol as the release documented them, with none of today's types.
package upgrade

import (
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// Gate is a point in the test. A step that names one stays in flight until it is opened.
type Gate string

// The gates, in the order in which they open.
const (
	// EarlierRollout is on the release, so that it stores handoffs and a drain record.
	EarlierRollout Gate = "earlier-rollout"
	// Outage is when the released ledger has stopped, and today's has yet to start.
	Outage   Gate = "outage"
	Upgraded Gate = "upgraded"
	Rollout  Gate = "rollout"
	Rollback Gate = "rollback"
	End      Gate = "end"
)

var gates = []Gate{EarlierRollout, Outage, Upgraded, Rollout, Rollback, End}

// scripted is a run of the agent in ./agent, whose comment explains the steps.
type scripted struct {
	id, script string
	// state and cause are those in which the run meets the upgrade.
	state, cause string
	// A large run's input, checkpoints, receipt, signal and result are all cut into chunks.
	large bool
	// signalled says that the run gets its signal before the upgrade, and before it waits for it.
	signalled bool
	// key is its thread, and previous is the turn before it.
	key      string
	previous *scripted
	// unhandled says that no pod has its handler, so it can only be cancelled.
	unhandled bool
}

const throughRollouts = " work=rollout work work=rollback work work=end emit"

var (
	stopped     = &scripted{id: "stopped", script: "emit effect park recall", state: "Held", cause: "Stopped"}
	interrupted = &scripted{id: "interrupted", script: "hang work", state: "Held", cause: "Interrupted"}
	timedOut    = &scripted{id: "timed out", script: "hang work", state: "Held", cause: "StepTimeout"}
	cancelled   = &scripted{id: "cancelled", script: "emit effect park work", state: "Cancelled"}

	// handedOff begin before the earlier rollout.
	handedOff = []*scripted{
		{id: "running", script: "emit effect work=earlier-rollout emit work=upgraded recall" + throughRollouts, state: "Running"},
		{id: "running, large", script: "effect work=earlier-rollout work=upgraded recall" + throughRollouts, state: "Running", large: true},
	}

	firstTurn  = &scripted{id: "turn 1", script: "effect", state: "Succeeded", key: "chat"}
	secondTurn = &scripted{id: "turn 2", script: "park previous", state: "Parked", key: "chat", previous: firstTurn}
	loneTurn   = &scripted{id: "lone turn", script: "effect", state: "Succeeded", key: "idle chat", large: true}

	// others begin after it, in this order.
	others = []*scripted{
		{id: "no checkpoint", script: "work=upgraded" + throughRollouts, state: "Running"},
		{id: "in an effect", script: "emit effect=upgraded" + throughRollouts + " recall", state: "Running"},
		{id: "early signal", script: "work=upgraded work=rollout work=rollback work=end park", state: "Running", signalled: true},
		{id: "early signal, large", script: "work=upgraded work=rollout work=rollback work=end park", state: "Running", signalled: true, large: true},
		{id: "parked", script: "emit effect park recall emit", state: "Parked"},
		{id: "parked with a timeout", script: "work park=24h work", state: "Parked", large: true},
		{id: "unknown effect", script: "emit lose recall", state: "Held", cause: "UnknownEffect"},
		{id: "succeeded", script: "emit effect emit", state: "Succeeded"},
		{id: "succeeded, large", script: "effect", state: "Succeeded", large: true},
		{id: "failed", script: "emit effect fail recall emit", state: "Failed"},
		{id: "failed, large", script: "effect fail recall", state: "Failed", large: true},
		{id: "unhandled", state: "Pending", unhandled: true},
		cancelled,
		firstTurn,
		secondTurn,
		{id: "turn 3", script: "previous", state: "Pending", key: "chat", previous: secondTurn},
		loneTurn,
	}

	// restless runs begin just before the upgrade, and go on by themselves. Only its timeout wakes napping.
	napping  = &scripted{id: "napping", script: "work park=3s work"}
	restless = []*scripted{{id: "checkpointing in the outage", script: "effect work=outage recall", large: true}, napping}

	// lateTurn begins after the upgrade, in a thread that had no live run.
	lateTurn = &scripted{id: "late turn", script: "previous", key: loneTurn.key, previous: loneTurn}
)

// ballast is text that neither compresses well nor repeats.
var ballast = func() string {
	noise := make([]byte, 100<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	return hex.EncodeToString(noise)
}()

func (r *scripted) ballast() string {
	if r.large {
		return ballast
	}
	return ""
}

func (r *scripted) input() string   { return r.script + "\n" + r.ballast() }
func (r *scripted) receipt() string { return "receipt of " + r.id + r.ballast() }
func (r *scripted) signal() string  { return "signal to " + r.id + r.ballast() }

// outcome is all that the outside sees of a run.
type outcome struct {
	result string
	events []string
	// calls are the steps that call the destination, each of which does so once.
	calls []call
}

// outcome is what the script comes to, with no upgrade.
func (r *scripted) outcome() outcome {
	want := outcome{result: r.ballast()}
	for i, step := range strings.Fields(r.script) {
		verb, _, _ := strings.Cut(step, "=")
		switch verb {
		case "work":
			want.calls = append(want.calls, call{r.id, i})
		case "effect", "lose":
			want.calls = append(want.calls, call{r.id, i})
			want.result += r.receipt()
		case "recall":
			want.result += r.receipt()
		case "emit":
			want.events = append(want.events, strconv.Itoa(i))
		case "previous":
			want.result += r.previous.outcome().result
		case "park":
			if r == cancelled {
				return want
			}
			if r != napping {
				want.result += r.signal()
			}
		}
	}
	return want
}

// stepAt is the number of the step that waits at a gate, or -1.
func (r *scripted) stepAt(gate Gate) int {
	return slices.IndexFunc(strings.Fields(r.script), func(step string) bool { return strings.HasSuffix(step, "="+string(gate)) })
}
