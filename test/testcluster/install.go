package testcluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

const (
	// OperatorNamespace holds the controller and the ledger.
	OperatorNamespace = "agentdrain-system"

	witnessNamespace = "agentdrain-witness"
)

// Install applies dist/install.yaml and the witness, and waits until both run on StableNode.
// What an earlier Install started is restarted, so that it runs the images that were loaded last.
func (c *Cluster) Install(ctx context.Context) (err error) {
	if _, err := c.Kubectl(ctx, "cordon", SpareNode); err != nil {
		return err
	}
	defer func() {
		_, uncordon := c.Kubectl(context.WithoutCancel(ctx), "uncordon", SpareNode)
		err = errors.Join(err, uncordon)
	}()
	namespaces := []string{OperatorNamespace, witnessNamespace}
	for _, namespace := range namespaces {
		if _, err := c.Kubectl(ctx, "-n", namespace, "delete", "deployments", "--all", "--cascade=foreground"); err != nil {
			return err
		}
	}
	if _, err := c.Kubectl(ctx, "apply", "-f", c.Path("dist/install.yaml"), "-f", c.Path("test/witness/witness.yaml")); err != nil {
		return err
	}
	for _, namespace := range namespaces {
		if _, err := c.Kubectl(ctx, "-n", namespace, "wait", "deployments", "--all", "--for=condition=Available", "--timeout", Patience.String()); err != nil {
			return fmt.Errorf("%w\n%s", err, c.Diagnose(ctx, namespace))
		}
	}
	return nil
}

// Diagnose describes a namespace for someone who is looking into a failure.
func (c *Cluster) Diagnose(ctx context.Context, namespace string) string {
	var text strings.Builder
	show := func(args ...string) {
		// A failure's own message is in the output.
		out, _ := c.Kubectl(ctx, append([]string{"-n", namespace}, args...)...)
		fmt.Fprintf(&text, "$ kubectl -n %s %s\n%s\n", namespace, strings.Join(args, " "), out)
	}
	show("get", "agentworkloads", "-o", `jsonpath={range .items[*]}{.metadata.name}: {.status}{"\n"}{end}`)
	show("get", "pods", "-o", "wide", "--show-labels")
	show("events")
	show("logs", "--selector", "!none", "--all-containers", "--prefix", "--ignore-errors", "--tail", "40")
	return text.String()
}
