// Package cli is the kubectl plugin: one file for each verb, all handed an Env. docs/plugin.md describes it.
package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

// Env is all that the plugin knows of the world. Only the streams are required.
type Env struct {
	genericiooptions.IOStreams
	// Colour says that Out is a terminal whose user wants colour.
	Colour bool
	// Terminal says that Out is one, so that a payload must be made safe for it.
	Terminal bool
	// Clock defaults to the real one.
	Clock clock.Clock
	// Cluster defaults to what kubectl's usual flags choose.
	Cluster genericclioptions.RESTClientGetter

	ledgerNamespace *string
}

// New returns the root command.
func New(env Env) *cobra.Command {
	root := &cobra.Command{
		Use:           "kubectl-agentdrain",
		Short:         "Plan, watch and steer AgentWorkloads and their runs",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl agentdrain"},
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(env.In)
	root.SetOut(env.Out)
	root.SetErr(env.ErrOut)
	if env.Clock == nil {
		env.Clock = clock.RealClock{}
	}
	if env.Cluster == nil {
		flags := genericclioptions.NewConfigFlags(true)
		flags.AddFlags(root.PersistentFlags())
		env.Cluster = flags
	}
	env.ledgerNamespace = root.PersistentFlags().String("ledger-namespace", "agentdrain-system", "The namespace that the operator is installed in")
	root.AddCommand(
		newStatus(env), newRollout(env), newForceDrain(env), newStop(env),
		newRuns(env), newDescribe(env), newRead(env), newDrains(env),
		newSubmit(env), newAnswer(env), newSignal(env), newCancel(env), newRetry(env), newResolve(env), newPurge(env), newAdopt(env),
		newPlan(env), newConvert(env), newVersion(env),
	)
	return root
}

// Run runs one command line, reports its error, and returns its exit code.
func Run(ctx context.Context, env Env, args []string) int {
	root := New(env)
	root.SetArgs(append([]string{}, args...))
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		// cobra checks these only after this hook, and they are errors of usage too.
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(env.ErrOut, "error:", safeLines(err.Error()))
	if !started {
		fmt.Fprintf(env.ErrOut, "See '%s --help'.\n", cmd.CommandPath())
		return ExitUsage
	}
	return exitCode(err)
}

// namespace is the one that the flags or the kubeconfig choose.
func (e Env) namespace() (string, error) {
	namespace, _, err := e.Cluster.ToRawKubeConfigLoader().Namespace()
	return namespace, err
}

// client knows the built-in kinds and AgentWorkload. Its namespace is the chosen one.
func (e Env) client() (c client.WithWatch, namespace string, err error) {
	if namespace, err = e.namespace(); err != nil {
		return nil, "", err
	}
	config, err := e.Cluster.ToRESTConfig()
	if err != nil {
		return nil, "", err
	}
	kinds := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds)); err != nil {
		return nil, "", err
	}
	c, err = client.NewWithWatch(config, client.Options{Scheme: kinds})
	return c, namespace, err
}
