package cli

import (
	"net/url"

	"github.com/spf13/cobra"
)

func newCancel(env Env) *cobra.Command {
	o := env.newOrder("cancel WORKLOAD RUN", "End a run for good", cobra.ExactArgs(2))
	o.RunE = func(_ *cobra.Command, args []string) error {
		return post(o, args[0], url.Values{"run": {args[1]}}, nowIs)
	}
	return o.Command
}
