package cli

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentdrain/agentdrain/internal/run"
)

func newRead(env Env) *cobra.Command {
	parts := []string{run.PartInput, run.PartState, run.PartResult, run.PartPrevious, run.PartBookmark, "receipt", "signal", "question", "answer"}
	cmd := env.workloadCommand("read WORKLOAD RUN PART", "Print a run's payload: "+strings.Join(parts, ", "), cobra.ExactArgs(3))
	cmd.Example = "  kubectl agentdrain read researcher r1 result > result.json"
	effect := cmd.Flags().String("effect", "", "The key of the effect whose receipt to read")
	question := cmd.Flags().String("key", "", "The key of the question to read, or whose answer to read")
	name := cmd.Flags().String("name", "", "The name of the signal to read")
	id := cmd.Flags().String("id", "", "The ID of the signal to read")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !slices.Contains(parts, args[2]) {
			return withExit(ExitUsage, fmt.Errorf("the part must be one of %s", strings.Join(parts, ", ")))
		}
		l, err := env.ledger(cmd.Context(), args[0], operator)
		if err != nil {
			return err
		}
		query := url.Values{"run": {args[1]}, "part": {args[2]}, "key": {cmp.Or(*effect, *question)}, "name": {*name}, "id": {*id}}
		answer, err := l.send(cmd.Context(), http.MethodGet, "read", query, nil)
		if err != nil {
			return err
		}
		if env.Terminal {
			answer.body = []byte(safeLines(strings.TrimSuffix(string(answer.body), "\n")) + "\n")
		}
		_, err = env.Out.Write(answer.body)
		return err
	}
	return cmd
}
