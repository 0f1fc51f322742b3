package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/cli/advice"
	"github.com/agentdrain/agentdrain/internal/cli/manifest"
	"github.com/agentdrain/agentdrain/internal/controller/budget"
)

type planOptions struct {
	file, name string
	strict     bool
	output     *format
}

func newPlan(env Env) *cobra.Command {
	var options planOptions
	cmd := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Check a manifest offline, and show its budget and the disruptions that it survives",
		Long: "Check each AgentWorkload in a file by the rules of the API server and the controller, with no cluster.\n" +
			"With -o it prints status.budget. It exits with 1 for an invalid workload, and with 3 for a budget that does not fit.",
		Example: "  kubectl agentdrain plan -f workload.yaml\n  kubectl kustomize prod | kubectl agentdrain plan -f - --strict",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return env.plan(cmd.Context(), options) },
	}
	addFilename(cmd, &options.file)
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	cmd.Flags().StringVar(&options.name, "name", "", "Plan only the AgentWorkload of this name")
	cmd.Flags().BoolVar(&options.strict, "strict", false, "Exit with 3 on a warning too")
	options.output = addFormat(cmd)
	return cmd
}

func (e Env) plan(ctx context.Context, options planOptions) error {
	workloads, err := e.admitWorkloads(ctx, options.file, options.name)
	if err != nil {
		return err
	}
	var unmet []error
	for i, workload := range workloads {
		if i > 0 {
			fmt.Fprint(e.Out, map[format]string{"": "\n", "yaml": "---\n"}[*options.output])
		}
		b := budget.Of(&workload.Spec)
		if err := options.output.print(e.Out, b.Status(), func() { e.drawPlan(workload, b) }); err != nil {
			return err
		}
		warnings := advice.Warnings(&workload.Spec)
		for _, warning := range warnings {
			fmt.Fprintf(e.ErrOut, "warning: %s: %s\n", workload.Name, safe(warning))
		}
		if b.Shortfall != "" {
			unmet = append(unmet, fmt.Errorf("the budget of %s does not fit: %s", workload.Name, b.Shortfall))
		}
		if options.strict && len(warnings) > 0 {
			unmet = append(unmet, fmt.Errorf("%s has warnings, and --strict is set", workload.Name))
		}
	}
	if len(unmet) > 0 {
		return withExit(ExitUnmet, errors.Join(unmet...))
	}
	return nil
}

// admitWorkloads reports every invalid workload of a file, not just the first.
func (e Env) admitWorkloads(ctx context.Context, file, name string) ([]*v1alpha1.AgentWorkload, error) {
	documents, err := e.readManifest(file)
	if err != nil {
		return nil, err
	}
	var (
		workloads []*v1alpha1.AgentWorkload
		invalid   []error
	)
	for _, document := range documents {
		ours := document.GetKind() == v1alpha1.WorkloadKind.Kind || document.GroupVersionKind().Group == v1alpha1.GroupVersion.Group
		if !ours || name != "" && name != document.GetName() {
			continue
		}
		workload, err := document.Admit(ctx)
		if err != nil {
			invalid = append(invalid, fmt.Errorf("%s %q is invalid:\n%w", document.GetKind(), document.GetName(), err))
		}
		workloads = append(workloads, workload)
	}
	switch {
	case len(workloads) > 0:
		return workloads, errors.Join(invalid...)
	case name != "":
		return nil, withExit(ExitNotFound, fmt.Errorf("found no AgentWorkload named %q", name))
	}
	return nil, errors.New("found no AgentWorkload: `kubectl agentdrain convert` makes one from a Deployment")
}

func addFilename(cmd *cobra.Command, file *string) {
	cmd.Flags().StringVarP(file, "filename", "f", "", "A manifest in YAML or JSON, or - for standard input")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
}

func (e Env) readManifest(name string) ([]manifest.Document, error) {
	if name == "-" {
		return manifest.Read(e.In)
	}
	file, err := os.Open(name) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, err
	}
	defer file.Close()
	documents, err := manifest.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return documents, nil
}
