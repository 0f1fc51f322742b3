// Command kubectl-agentdrain is the kubectl plugin. docs/plugin.md describes it.
package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth"

	"github.com/agentdrain/agentdrain/internal/cli"
)

func main() {
	args := os.Args[1:]
	// kubectl completes a plugin's arguments by running a program of this name, which may be a link to this one.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	terminal := term.IsTerminal(int(os.Stdout.Fd()))
	os.Exit(cli.Run(context.Background(), cli.Env{
		IOStreams: genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr},
		Terminal:  terminal,
		Colour:    terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb",
	}, args))
}
