package cli

import (
	"net/url"

	"github.com/spf13/cobra"

	"github.com/agentdrain/agentdrain/internal/run"
)

func newSignal(env Env) *cobra.Command {
	o := env.newOrder("signal WORKLOAD RUN NAME", "Put a message in a run's mailbox", cobra.ExactArgs(3))
	o.takesPayload("The signal's payload")
	id := o.Flags().String("id", "", "Tells this signal from others of its name. A repeat changes nothing")
	o.RunE = func(_ *cobra.Command, args []string) error {
		return post(o, args[0], url.Values{"run": {args[1]}, "name": {args[2]}, "id": {*id}}, func(r run.Info, created bool) string {
			if !created {
				return "The run has had that signal already. To send another, pass a new --id. " + nowIs(r, created)
			}
			return "Sent. " + nowIs(r, created)
		})
	}
	return o.Command
}
