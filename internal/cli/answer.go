package cli

import (
	"net/url"

	"github.com/spf13/cobra"

	"github.com/agentdrain/agentdrain/internal/run"
)

func newAnswer(env Env) *cobra.Command {
	o := env.newOrder("answer WORKLOAD RUN --key KEY", "Answer a run's question, such as a request for approval", cobra.ExactArgs(2))
	o.Example = "  kubectl agentdrain answer researcher r1 --key refund --data yes"
	o.takesPayload("The answer")
	// There is no default: the question that is open now may not be the one that the person read.
	key := o.Flags().String("key", "", "The question's key, which describe shows")
	cobra.CheckErr(o.MarkFlagRequired("key"))
	o.RunE = func(_ *cobra.Command, args []string) error {
		return post(o, args[0], url.Values{"run": {args[1]}, "key": {*key}}, func(r run.Info, created bool) string {
			if !created {
				return "The question has that answer already. " + nowIs(r, created)
			}
			return "Answered. " + nowIs(r, created)
		})
	}
	return o.Command
}
