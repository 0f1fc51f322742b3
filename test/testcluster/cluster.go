// Package testcluster drives the cluster that hack/cluster starts, for the demo and the e2e specs.
// It reaches pods through the API server's proxy, because kind's pod addresses are not routable from the host.
package testcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

const (
	// StableNode holds the operator and the witness.
	StableNode = "n1"
	// SpareNode holds only agents, so a spec may drain it or power it off.
	SpareNode = "n2"

	// PollInterval is how often a wait looks again.
	PollInterval = 250 * time.Millisecond
	// Patience bounds each wait. It is generous, because a busy machine must not fail a spec.
	Patience = 2 * time.Minute
)

// Cluster is an administrator's uncached client, with the test cluster's own controls.
type Cluster struct {
	client.WithWatch
	core   corev1client.CoreV1Interface
	script string
}

// Connect fails unless hack/cluster started this process, so it never finds the user's own cluster.
func Connect() (*Cluster, error) {
	script := os.Getenv("AGENTDRAIN_CLUSTER")
	if script == "" {
		return nil, errors.New("no test cluster: use 'make demo', 'make e2e' or 'hack/cluster run'")
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	types := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(types), v1alpha1.AddToScheme(types)); err != nil {
		return nil, err
	}
	cluster := &Cluster{script: script}
	if cluster.WithWatch, err = client.NewWithWatch(config, client.Options{Scheme: types}); err != nil {
		return nil, err
	}
	cluster.core, err = corev1client.NewForConfig(config)
	return cluster, err
}

// Path locates a file of the checkout.
func (c *Cluster) Path(file string) string { return filepath.Join(c.script, "..", "..", file) }

// Kubectl runs kubectl, and returns all that it printed.
func (*Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	return command(ctx, "kubectl", args...)
}

// KillNode powers a node off.
func (c *Cluster) KillNode(ctx context.Context, node string) error {
	_, err := command(ctx, c.script, "kill-node", node)
	return err
}

// StartNode powers a node on. It does not wait for the node to be ready.
func (c *Cluster) StartNode(ctx context.Context, node string) error {
	_, err := command(ctx, c.script, "start-node", node)
	return err
}

// Tag gives an image another name on each node.
func (c *Cluster) Tag(ctx context.Context, image, name string) (err error) {
	for _, node := range []string{StableNode, SpareNode} {
		_, failure := command(ctx, c.script, "ctr", node, "images", "tag", "--force", image, name)
		err = errors.Join(err, failure)
	}
	return err
}

// Signal sends a signal, such as KILL or STOP, to a container's first process, behind the kubelet's back.
func (c *Cluster) Signal(ctx context.Context, pod corev1.Pod, container, signal string) error {
	if err := c.Get(ctx, client.ObjectKeyFromObject(&pod), &pod); err != nil {
		return err
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if status.Name == container && status.State.Running != nil {
			id := strings.TrimPrefix(status.ContainerID, "containerd://")
			_, err := command(ctx, c.script, "ctr", pod.Spec.NodeName, "task", "kill", "-s", signal, id)
			return err
		}
	}
	return fmt.Errorf("pod %s is not running a container named %q", pod.Name, container)
}

func command(ctx context.Context, program string, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, program, args...).CombinedOutput() //nolint:gosec // The tests' own commands.
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), strings.Join(args, " "), err, out)
	}
	return string(out), err
}

// await tries until there is no error, and gives the last one when patience runs out.
func await(ctx context.Context, try func() error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, PollInterval, Patience, true, func(context.Context) (bool, error) {
		last = try()
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("gave up waiting: %w", errors.Join(last, err))
	}
	return nil
}
