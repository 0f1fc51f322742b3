package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentdrain/agentdrain/internal/version"
)

func newVersion(env Env) *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the plugin's version", Args: cobra.NoArgs}
	output := addFormat(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		return output.print(env.Out, map[string]string{"version": version.Version}, func() {
			fmt.Fprintln(env.Out, "kubectl-agentdrain", version.Version)
		})
	}
	return cmd
}
