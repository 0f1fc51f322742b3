package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentdrain/agentdrain/api/runsapi"
)

func newAdopt(env Env) *cobra.Command {
	o := env.newOrder("adopt WORKLOAD", "Give a workload the runs that it had in an earlier namespace of the same name", cobra.ExactArgs(1))
	o.as = administrator
	o.RunE = func(_ *cobra.Command, args []string) error {
		return post(o, args[0], nil, func(count runsapi.Count, created bool) string {
			text := counted("Adopted")(count, created)
			if count.Skipped > 0 {
				text += fmt.Sprintf(" Skipped %d whose IDs are in use.", count.Skipped)
			}
			return text
		})
	}
	return o.Command
}
