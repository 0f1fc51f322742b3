package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentdrain/agentdrain/api/runsapi"
	"github.com/agentdrain/agentdrain/internal/run"
)

func newRuns(env Env) *cobra.Command {
	cmd := env.workloadCommand("runs WORKLOAD", "List a workload's runs, the newest first", cobra.ExactArgs(1))
	cmd.Example = "  kubectl agentdrain runs researcher --state Held,Failed"
	output := addFormat(cmd)
	states := cmd.Flags().StringSlice("state", nil, "Only runs in these states")
	key := cmd.Flags().String("key", "", "Only the runs of this thread")
	limit := cmd.Flags().Int("limit", runsapi.DefaultLimit, "The most runs to list, or 0 for all")
	from := cmd.Flags().String("continue", "", "Go on from where an earlier list ended")
	var names []string
	for _, state := range run.States {
		names = append(names, string(state))
	}
	complete(cmd, "state", names...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *limit < 0 {
			return withExit(ExitUsage, errors.New("--limit must not be negative"))
		}
		l, err := env.ledger(cmd.Context(), args[0], viewer)
		if err != nil {
			return err
		}
		query := url.Values{"key": {*key}, "continue": {*from}}
		for _, state := range *states {
			query.Add("state", spelled(state, names))
		}
		page, err := l.list(cmd.Context(), query, *limit)
		if err != nil {
			return err
		}
		return output.print(env.Out, page, func() { env.printRuns(page) })
	}
	return cmd
}

// spelled gives a word the case that it has among names.
func spelled(word string, names []string) string {
	for _, name := range names {
		if strings.EqualFold(word, name) {
			return name
		}
	}
	return word
}

// list joins pages until it has limit runs. A limit of 0 is none.
func (l *ledger) list(ctx context.Context, query url.Values, limit int) (runsapi.Page, error) {
	all := runsapi.Page{Runs: []run.Info{}}
	for {
		size := runsapi.MaxLimit
		if limit > 0 {
			size = min(size, limit-len(all.Runs))
		}
		query.Set("limit", strconv.Itoa(size))
		var page runsapi.Page
		if err := l.get(ctx, "list", query, &page); err != nil {
			return all, err
		}
		all.Runs, all.Continue = append(all.Runs, page.Runs...), page.Continue
		if page.Continue == "" || len(all.Runs) == limit {
			return all, nil
		}
		query.Set("continue", page.Continue)
	}
}

func (e Env) printRuns(page runsapi.Page) {
	if len(page.Runs) == 0 {
		fmt.Fprintln(e.ErrOut, "No runs found.")
		return
	}
	t := newTable(e.Out, "RUN", "HANDLER", "STATE", "CAUSE", "POD", "CHECKPOINTS", "HANDOFFS", "AGE")
	for _, r := range page.Runs {
		t.row(r.ID, r.Handler, r.State, r.Cause, r.Pod, r.Checkpoints, r.Handoffs, e.age(r.Created))
	}
	t.print()
	if page.Continue != "" {
		fmt.Fprintf(e.ErrOut, "There are more. Add --continue %s for the next page, or --limit 0 for all.\n", safe(page.Continue))
	}
}
