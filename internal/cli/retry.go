package cli

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentdrain/agentdrain/internal/run"
)

func newRetry(env Env) *cobra.Command {
	o := env.newOrder("retry WORKLOAD (RUN | --all)", "Let a Held or Failed run go on from its last checkpoint", cobra.RangeArgs(1, 2))
	o.Example = "  kubectl agentdrain retry researcher --all --cause Stopped"
	all := o.takesAll("Retry every Held run that can be")
	cause := o.Flags().String("cause", "", "With --all, only the runs that are Held for this cause")
	deadline := o.Flags().String("deadline", "", "A new deadline, from now, such as 1h")
	anyway := o.Flags().Bool("anyway", false, "Retry a turn though later turns of its thread have run. The next turn will not see those")
	o.MarkFlagsMutuallyExclusive("all", "deadline")
	o.MarkFlagsMutuallyExclusive("all", "anyway")
	var causes []string
	for _, held := range []run.Cause{
		run.CauseCrashLoop, run.CauseStepTimeout, run.CauseInterrupted, run.CauseRejected, run.CauseRestored, run.CauseStopped, run.CauseMismatch,
	} {
		causes = append(causes, string(held))
	}
	complete(o.Command, "cause", causes...)
	o.RunE = func(_ *cobra.Command, args []string) error {
		switch *cause = spelled(*cause, causes); {
		case *cause != "" && !slices.Contains(causes, *cause):
			return withExit(ExitUsage, fmt.Errorf("--cause must be one of %s", strings.Join(causes, ", ")))
		case *all:
			return post(o, args[0], url.Values{"all": {"true"}, "cause": {*cause}}, counted("Retried"))
		case *cause != "":
			return withExit(ExitUsage, errors.New("--cause needs --all"))
		default:
			return post(o, args[0], url.Values{"run": {args[1]}, "deadline": {*deadline}, "anyway": {strconv.FormatBool(*anyway)}}, nowIs)
		}
	}
	return o.Command
}
