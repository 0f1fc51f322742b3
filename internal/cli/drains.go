package cli

import (
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentdrain/agentdrain/api/runsapi"
	"github.com/agentdrain/agentdrain/internal/run"
)

func newDrains(env Env) *cobra.Command {
	cmd := env.workloadCommand("drains WORKLOAD", "Show what became of each stopped pod's runs", cobra.ExactArgs(1))
	output := addFormat(cmd)
	limit := cmd.Flags().Uint("limit", runsapi.DefaultLimit, "The most records to list, or 0 for all")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		l, err := env.ledger(cmd.Context(), args[0], viewer)
		if err != nil {
			return err
		}
		if *limit == 0 {
			*limit = runsapi.MaxLimit
		}
		var records []run.DrainRecord
		if err := l.get(cmd.Context(), "drains", url.Values{"limit": {fmt.Sprint(*limit)}}, &records); err != nil {
			return err
		}
		return output.print(env.Out, records, func() {
			if len(records) == 0 {
				fmt.Fprintln(env.ErrOut, "No pod has stopped yet.")
				return
			}
			t := newTable(env.Out, "POD", "REASON", "TOOK", "ADMITTED", "FINISHED", "FAILED", "HANDED-OFF", "PARKED", "CANCELLED", "ORPHANED", "REFUSED", "UNKNOWN-EFFECTS", "AGE")
			for _, r := range records {
				t.row(r.Pod, r.Reason, r.Closed.Sub(r.Began).Round(100*time.Millisecond),
					r.Admitted, r.Finished, r.Failed, r.HandedOff, r.Parked, r.Cancelled, r.Orphaned, r.Refused, r.UnknownEffects, env.age(r.Closed))
			}
			t.print()
		})
	}
	return cmd
}
