package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/cli/convert"
	"github.com/agentdrain/agentdrain/internal/cli/manifest"
)

const (
	toWorkload   = "agentworkload"
	toDeployment = "deployment"
)

type convertOptions struct {
	convert.Options
	file, to string
	output   *format
}

func newConvert(env Env) *cobra.Command {
	var o convertOptions
	cmd := &cobra.Command{
		Use:   "convert (-f FILE [--name NAME] | NAME) --p99 DURATION",
		Short: "Print a Deployment as an AgentWorkload, or the reverse",
		Long: "Print a file with its Deployment turned into an AgentWorkload and its autoscalers retargeted.\n" +
			"With no file, read the named Deployment and its autoscalers from the cluster, which is left unchanged.",
		Example: "  kubectl agentdrain convert -f app.yaml --p99 10m\n  kubectl agentdrain convert deployment/chat --p99 10m\n" +
			"  kubectl agentdrain convert -f workload.yaml --to deployment",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.check(args); err != nil {
				return withExit(ExitUsage, err)
			}
			return env.convert(cmd.Context(), &o)
		},
	}
	addFilename(cmd, &o.file)
	flags := cmd.Flags()
	flags.StringVar(&o.Name, "name", "", "Which one to convert, if there are several")
	flags.StringVar(&o.to, "to", toWorkload, "What to make: agentworkload or deployment")
	flags.StringVar((*string)(&o.Profile.RunDuration.P99), "p99", "", "The time within which 99 runs in 100 end, such as 10m")
	flags.StringVar((*string)(&o.Profile.RunDuration.P50), "p50", "", "The median duration of a run")
	flags.StringVar((*string)(&o.Profile.LongestStep), "longest-step", "", "The longest time between two checkpoints, for mode Handoff")
	flags.StringVar((*string)(&o.Drain.Mode), "mode", "", "Signal (the default, for an unmodified app), Finish or Handoff")
	flags.StringVar((*string)(&o.Drain.MaxGracePeriod), "max-grace-period", "", "The longest grace period that the platform honours")
	flags.StringVarP(&o.Container, "container", "c", "", "The agent's container, if it is not the first")
	o.output = addFormat(cmd)
	complete(cmd, "to", toWorkload, toDeployment)
	complete(cmd, "mode", string(v1alpha1.Signal), string(v1alpha1.Finish), string(v1alpha1.Handoff))
	return cmd
}

func (o *convertOptions) check(args []string) error {
	o.to = strings.ToLower(o.to)
	if len(args) > 0 {
		if o.Name != "" {
			return errors.New("give the name once, as an argument or with --name")
		}
		kinds := []string{"deployment", "deployments", "deploy", "deployment.apps"}
		if o.to == toDeployment {
			kinds = []string{"agentworkload", "agentworkloads", "aw", "agentworkload.agentdrain.dev"}
		}
		o.Name = args[0]
		if kind, name, found := strings.Cut(args[0], "/"); found {
			if o.Name = name; !slices.Contains(kinds, strings.ToLower(kind)) {
				return fmt.Errorf("cannot convert %q to %s: give %s/NAME", args[0], o.to, kinds[0])
			}
		}
	}
	switch {
	case o.to != toWorkload && o.to != toDeployment:
		return errors.New("--to must be agentworkload or deployment")
	case o.file == "" && o.Name == "":
		return errors.New("give a file with -f, or the name of a live object")
	case o.to == toDeployment && o.Options != convert.Options{Name: o.Name}:
		return errors.New("a Deployment has no profile, mode or agent's container: leave those flags out")
	case o.to == toWorkload && o.Profile.RunDuration.P99 == "":
		return errors.New("--p99 is required: the time within which 99 runs in 100 end, such as 10m")
	case o.Drain.Mode == v1alpha1.Handoff && o.Profile.LongestStep == "":
		return errors.New("--mode Handoff requires --longest-step: the longest time between two checkpoints")
	}
	return nil
}

func (e Env) convert(ctx context.Context, o *convertOptions) (err error) {
	var documents []manifest.Document
	switch {
	case o.file != "":
		documents, err = e.readManifest(o.file)
	case o.to == toDeployment:
		documents, err = e.readLive(ctx, v1alpha1.WorkloadKind, o.Name)
	default:
		documents, err = e.readLive(ctx, convert.DeploymentKind, o.Name)
	}
	if err != nil {
		return err
	}
	var result convert.Result
	if o.to == toDeployment {
		result, err = convert.ToDeployment(ctx, documents, o.Name)
	} else {
		result, err = convert.ToWorkload(ctx, documents, o.Options)
	}
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		fmt.Fprintln(e.ErrOut, "warning:", safe(warning))
	}
	if *o.output == "json" {
		return o.output.print(e.Out, manifest.AsOne(result.Documents), nil)
	}
	_, err = e.Out.Write(manifest.Join(result.Documents))
	return err
}

// readLive reads an object and the autoscalers that target it.
func (e Env) readLive(ctx context.Context, kind schema.GroupVersionKind, name string) ([]manifest.Document, error) {
	c, namespace, err := e.client()
	if err != nil {
		return nil, err
	}
	var target unstructured.Unstructured
	target.SetGroupVersionKind(kind)
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &target); err != nil {
		return nil, err
	}
	objects := []unstructured.Unstructured{target}
	for _, scalers := range []schema.GroupVersionKind{
		{Group: "autoscaling", Version: "v2", Kind: "HorizontalPodAutoscaler"},
		{Group: "keda.sh", Version: "v1alpha1", Kind: "ScaledObject"},
	} {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(scalers)
		switch err := c.List(ctx, &list, client.InNamespace(namespace)); {
		case apierrors.IsForbidden(err):
			fmt.Fprintf(e.ErrOut, "warning: you may not list %ss, so none is retargeted.\n", scalers.Kind)
		case err != nil && !meta.IsNoMatchError(err):
			return nil, err
		}
		for _, scaler := range list.Items {
			if convert.Scales(&scaler, &target) {
				objects = append(objects, scaler)
			}
		}
	}
	return manifest.FromObjects(objects...)
}
