package cli

import (
	"net/url"

	"github.com/spf13/cobra"

	"github.com/agentdrain/agentdrain/internal/run"
)

func newSubmit(env Env) *cobra.Command {
	o := env.newOrder("submit WORKLOAD RUN --handler NAME", "Start a run on any pod that has room, now or later", cobra.ExactArgs(2))
	o.takesPayload("The run's input")
	handler := o.Flags().String("handler", "", "The agent's handler")
	key := o.Flags().String("key", "", "The run's thread")
	expected := o.Flags().String("expected", "", "How long the run will take, such as 5m")
	deadline := o.Flags().String("deadline", "", "The time from now after which it fails, such as 1h")
	cobra.CheckErr(o.MarkFlagRequired("handler"))
	o.RunE = func(_ *cobra.Command, args []string) error {
		query := url.Values{"run": {args[1]}, "handler": {*handler}, "key": {*key}, "expected": {*expected}, "deadline": {*deadline}}
		return post(o, args[0], query, func(r run.Info, created bool) string {
			if !created {
				return "That run was submitted already, so nothing changed. " + nowIs(r, created)
			}
			return nowIs(r, created)
		})
	}
	return o.Command
}
