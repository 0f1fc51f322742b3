package cli

import (
	"net/url"

	"github.com/spf13/cobra"

	"github.com/agentdrain/agentdrain/internal/run"
)

func newResolve(env Env) *cobra.Command {
	o := env.newOrder("resolve WORKLOAD RUN --outcome OUTCOME", "Settle a side effect whose outcome is unknown, or a mismatch", cobra.ExactArgs(2))
	o.Example = "  kubectl agentdrain resolve researcher r1 --outcome done --data 'the result'"
	o.takesPayload("The result of an effect that was done")
	outcome := o.Flags().String("outcome", "", "done, not-done (the effect is made again) or fail (the run fails)")
	effect := o.Flags().String("effect", "", "The effect's key, if several are unknown")
	cobra.CheckErr(o.MarkFlagRequired("outcome"))
	complete(o.Command, "outcome", string(run.Done), string(run.NotDone), string(run.GiveUp))
	o.RunE = func(_ *cobra.Command, args []string) error {
		return post(o, args[0], url.Values{"run": {args[1]}, "outcome": {*outcome}, "key": {*effect}}, nowIs)
	}
	return o.Command
}
