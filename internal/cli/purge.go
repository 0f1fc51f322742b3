package cli

import (
	"net/url"

	"github.com/spf13/cobra"
)

func newPurge(env Env) *cobra.Command {
	o := env.newOrder("purge WORKLOAD (RUN | --all)", "Remove an ended run and its payloads now", cobra.RangeArgs(1, 2))
	all := o.takesAll("Purge every run that has ended")
	o.RunE = func(_ *cobra.Command, args []string) error {
		if *all {
			return post(o, args[0], url.Values{"all": {"true"}}, counted("Purged"))
		}
		return post(o, args[0], url.Values{"run": {args[1]}}, counted("Purged"))
	}
	return o.Command
}
