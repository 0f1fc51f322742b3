package cli

import (
	"errors"
	"fmt"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/agentdrain/agentdrain/api/runsapi"
	"github.com/agentdrain/agentdrain/internal/run"
)

func newStop(env Env) *cobra.Command {
	o := env.newOrder("stop WORKLOAD (--all | --pod POD)", "The emergency stop: Hold runs at once, with no drain", cobra.ExactArgs(1))
	all := o.Flags().Bool("all", false, "Stop every live run of the workload")
	pod := o.Flags().String("pod", "", "Stop the runs on this pod")
	o.RunE = func(_ *cobra.Command, args []string) error {
		if *all == (*pod != "") {
			return withExit(ExitUsage, errors.New("pass either --all or --pod"))
		}
		query := url.Values{"pod": {*pod}}
		if *all {
			query.Set("all", "true")
		}
		namespace, err := env.namespace()
		if err != nil {
			return err
		}
		return post(o, args[0], query, func(count runsapi.Count, created bool) string {
			return fmt.Sprintf("%s New runs can still start, unless you scale to zero.\nTo let the stopped runs go on: kubectl agentdrain -n %s retry %s --all --cause %s",
				counted("Stopped")(count, created), namespace, args[0], run.CauseStopped)
		})
	}
	return o.Command
}
