//go:build unix

package local

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	// workloadID is the store's number for the first workload of a file, and local mode has no other.
	workloadID = store.WorkloadID(1)
	maxNamed   = 10
	// maxListed bounds the work of each look at the Held or the Pending runs. The newest are read.
	maxListed    = 1000
	readPatience = 5 * time.Second
)

// remedies say what to do about each cause of a Held run.
var remedies = map[run.Cause]string{
	run.CauseUnknownEffect: "An effect began and has no receipt. Check whether it happened, then POST resolve?run=ID&outcome=done (or not-done, or fail)",
	run.CauseMismatch:      "The key of an effect or a question came again with other content; show?run=ID names it. To make the new call or ask the new question, POST resolve?run=ID&outcome=not-done (or fail)",
	run.CauseCrashLoop:     "The agent died --max-crashes times in a row on each. Fix it, then POST retry?run=ID or cancel?run=ID",
	run.CauseStepTimeout:   "A step passed --step-timeout again and again. Fix it or raise that, then POST retry?run=ID or cancel?run=ID",
	run.CauseInterrupted:   "Each stopped between checkpoints, under --resume Manual. POST retry?run=ID or cancel?run=ID",
}

// reporter prints what a cluster would show in conditions and drain records.
type reporter struct {
	store   store.Store
	options Options
	log     *slog.Logger
	// held has the time at which each run that was reported became Held.
	held map[string]time.Time
	// missingFor counts the looks in a row at which each handler was missing.
	missingFor map[string]int
	// hung has the runs that were hung at the last look.
	hung []run.SampledRun
}

func newReporter(from store.Store, options Options) *reporter {
	return &reporter{store: from, options: options, log: options.Log}
}

func (r *reporter) list(ctx context.Context, state run.State, limit int) ([]*state.Run, error) {
	// The last report comes during a stop that may have been cut short.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readPatience)
	defer cancel()
	runs, err := r.store.Runs(ctx, workloadID, store.Filter{States: []run.State{state}, Before: math.MaxInt64, Limit: limit})
	if err != nil {
		r.log.Warn("Could not list the runs", "state", state, "error", err)
	}
	slices.Reverse(runs)
	return runs, err
}

// running lists the runs that the agent has now.
func (r *reporter) running(ctx context.Context) []*state.Run {
	runs, _ := r.list(ctx, run.Running, math.MaxInt32)
	return runs
}

// cutOff warns of those among the runs that have since been taken from the agent between checkpoints.
func (r *reporter) cutOff(ctx context.Context, wereRunning []*state.Run, what, advice string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readPatience)
	defer cancel()
	byFate := map[string][]string{}
	for _, was := range wereRunning {
		now, err := r.store.Run(ctx, store.Key{Workload: workloadID, Run: was.ID})
		if err != nil {
			r.log.Warn("Could not tell which runs were cut off", "error", err)
			break
		}
		if fate := fateOf(now); fate != "" {
			byFate[fate] = append(byFate[fate], now.ID)
		}
	}
	for _, fate := range slices.Sorted(maps.Keys(byFate)) {
		r.log.Warn(fmt.Sprintf("%s. %s. %s", what, fate, advice), "runs", names(byFate[fate]))
	}
}

// fateOf says what becomes of a run that was cut off, and is empty for any other.
func fateOf(r *state.Run) string {
	switch {
	case r == nil || !r.MidStep:
		return ""
	case r.State == run.Pending:
		return "Each goes on from its last checkpoint, so that step is repeated"
	case r.State == run.Held:
		return "Each is Held"
	case r.Cause == run.CauseInterrupted:
		return "Each has Failed, under --resume Never"
	default:
		return ""
	}
}

// newlyHeld warns of each run once for each time that it is Held.
func (r *reporter) newlyHeld(ctx context.Context) {
	runs, err := r.list(ctx, run.Held, maxListed)
	if err != nil {
		return
	}
	held, byCause := map[string]time.Time{}, map[run.Cause][]string{}
	for _, each := range runs {
		held[each.ID] = each.Since
		if !r.held[each.ID].Equal(each.Since) {
			byCause[each.Cause] = append(byCause[each.Cause], each.ID)
		}
	}
	r.held = held
	where := "to the runs API"
	if r.options.Admin == "" {
		where += ", which --admin 127.0.0.1:7423 turns on"
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		remedy := cmp.Or(remedies[cause], "POST retry?run=ID or cancel?run=ID")
		r.log.Warn(fmt.Sprintf("Runs are Held, and wait for you. %s %s", remedy, where), "cause", cause, "runs", names(byCause[cause]))
	}
}

// newlyUnhandled warns once of each handler that runs wait for and the agent lacks.
func (r *reporter) newlyUnhandled(ctx context.Context, unhandled run.Sample, handlers []string) {
	// An agent that has yet to attach may have just been given the handler.
	if len(handlers) == 0 {
		return
	}
	waiting := map[string][]string{}
	for _, each := range unhandled.Runs {
		waiting[each.Handler] = append(waiting[each.Handler], each.ID)
	}
	if unhandled.Count > len(unhandled.Runs) {
		// The sample has only the oldest, and would hide a second mistake behind the first.
		pending, _ := r.list(ctx, run.Pending, maxListed)
		for _, each := range pending {
			if !slices.Contains(waiting[each.Handler], each.ID) {
				waiting[each.Handler] = append(waiting[each.Handler], each.ID)
			}
		}
	}
	missingFor := map[string]int{}
	for _, handler := range slices.Sorted(maps.Keys(waiting)) {
		if slices.Contains(handlers, handler) {
			continue
		}
		missingFor[handler] = r.missingFor[handler] + 1
		// Waiting for a second look gives the agent's other processes time to attach.
		if missingFor[handler] == 2 {
			r.log.Warn("Runs wait for a handler that the agent does not have. Add the handler, or cancel them and submit them under new IDs",
				"handler", handler, "has", names(handlers), "runs", names(waiting[handler]))
		}
	}
	r.missingFor = missingFor
}

// newlyHung warns once of each step that has lasted far too long. The sample has the longest few.
func (r *reporter) newlyHung(hung run.Sample) {
	var ids []string
	for _, each := range hung.Runs {
		if !slices.Contains(r.hung, each) {
			ids = append(ids, each.ID)
		}
	}
	r.hung = hung.Runs
	if len(ids) > 0 {
		r.log.Warn("Runs have gone over a minute without a checkpoint, and may be hung. A stop would cut them off. "+
			"Checkpoint more often or raise --grace; --step-timeout fences such a step", "runs", names(ids), "total", hung.Count)
	}
}

// names lists the first few IDs or handlers. The log escapes them.
func names(ids []string) string {
	if len(ids) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(ids[:maxNamed], ", "), len(ids)-maxNamed)
	}
	return strings.Join(ids, ", ")
}
