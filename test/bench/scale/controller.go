package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/control"
	"github.com/agentdrain/agentdrain/internal/controller"
	"github.com/agentdrain/agentdrain/internal/pki"
	"github.com/agentdrain/agentdrain/test/bench/fleet"
)

const (
	// The controller knows the ledger's port, so the two have a loopback address to themselves.
	host           = "127.0.84.43"
	metricsAddress = host + ":18080"
	namespace      = metav1.NamespaceDefault
	replicas       = 2
	// A round makes this many changes of each kind, far enough apart that none waits for another.
	changes, changeGap = 40, 25 * time.Millisecond
	reconcileTime      = "controller_runtime_reconcile_time_seconds"

	workloadJSON = `{"apiVersion": "agentdrain.dev/v1alpha1", "kind": "AgentWorkload", "metadata": {"namespace": %q, "name": %q}, "spec": {
		"replicas": %d, "profile": {"runDuration": {"p50": "1m", "p99": "2m"}, "longestStep": "2s"},
		"template": {"spec": {"serviceAccountName": "default", "containers": [{"name": "agent", "image": "agent"}]}}}}`
	readyJSON = `{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}],
		"containerStatuses": [{"name": "agent", "ready": true, "state": {"running": {}}}]}}`
)

// operator says where the controller and its resource are.
type operator struct{ manager, crds string }

// cluster is an API server with the real controller and ledger. It stands for the kubelet.
type cluster struct {
	client.Client
	ledger    *fleet.Ledger
	record    recorder
	workloads []client.Object
	pods      []client.Object
}

func (o operator) measure(ctx context.Context, workloads int, record recorder) (err error) {
	log.SetLogger(logr.Discard())
	env := &envtest.Environment{CRDDirectoryPaths: []string{o.crds}, ErrorIfCRDPathMissing: true, UseExistingCluster: new(false), ControlPlaneStartTimeout: time.Minute}
	config, err := env.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, env.Stop()) }()
	scheme, err := controller.Scheme()
	if err != nil {
		return err
	}
	c := &cluster{record: record}
	if c.Client, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	if err := c.startLedger(ctx); err != nil {
		return err
	}
	defer c.ledger.Stop()
	pid, stop, err := o.startManager(ctx, env.KubeConfig)
	if err != nil {
		return err
	}
	defer stop()
	return errors.Join(c.exercise(ctx, workloads), recordPeakMemory(record, "Controller", pid))
}

func (c *cluster) startLedger(ctx context.Context) error {
	secret := &corev1.Secret{}
	_, _, err := controller.EnsureAuthority(ctx, c, namespace)
	if err := errors.Join(err, c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: pki.SecretName}, secret)); err != nil {
		return err
	}
	c.ledger, err = fleet.StartLedgerAt(ctx, net.JoinHostPort(host, strconv.Itoa(control.Port)), secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	return err
}

func (o operator) startManager(ctx context.Context, kubeconfig []byte) (pid int, stop func(), err error) {
	path := filepath.Join(os.TempDir(), fmt.Sprint("kubeconfig-", os.Getpid()))
	if err := os.WriteFile(path, kubeconfig, 0o600); err != nil {
		return 0, nil, err
	}
	cmd := exec.CommandContext(ctx, o.manager, "--kubeconfig", path, "--namespace", namespace, "--sidecar-image", "sidecar", //nolint:gosec // The user's own flag.
		"--ledger-host", host, "--metrics-bind-address", metricsAddress, "--health-probe-bind-address", "0", "--log-level", "error")
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return 0, nil, err
	}
	return cmd.Process.Pid, func() { _, _, _ = cmd.Process.Kill(), cmd.Wait(), os.Remove(path) }, nil
}

func (c *cluster) exercise(ctx context.Context, workloads int) error {
	c.record("Controller: workloads", float64(workloads))
	if err := c.timeReconciles(ctx, "while all are created", func() error { return c.populate(ctx, workloads) }); err != nil {
		return err
	}
	for round := range rounds {
		touch := fmt.Sprintf(`{"metadata": {"annotations": {"round": "%d"}}}`, round)
		edit := fmt.Sprintf(`{"spec": {"runs": {"lease": "%ds"}}}`, 11+round)
		if err := errors.Join(
			c.timeReconciles(ctx, "after a pod's change", func() error { return c.change(ctx, c.pods, touch) }),
			c.timeReconciles(ctx, "after a spec's change", func() error { return c.change(ctx, c.workloads, edit) }),
		); err != nil {
			return err
		}
	}
	return c.allReady(ctx)
}

func (c *cluster) populate(ctx context.Context, workloads int) error {
	for i := range workloads {
		workload := &unstructured.Unstructured{}
		if err := workload.UnmarshalJSON(fmt.Appendf(nil, workloadJSON, namespace, fmt.Sprint("agent-", i), replicas)); err != nil {
			return err
		}
		if err := c.Create(ctx, workload); err != nil {
			return err
		}
		c.workloads = append(c.workloads, workload)
	}
	pods := &corev1.PodList{}
	if err := fleet.Await(ctx, func() error {
		if err := c.List(ctx, pods); err != nil || len(pods.Items) == workloads*replicas {
			return err
		}
		time.Sleep(time.Second)
		return fmt.Errorf("there are %d pods of %d", len(pods.Items), workloads*replicas)
	}); err != nil {
		return err
	}
	for i := range pods.Items {
		c.pods = append(c.pods, &pods.Items[i])
		if err := c.Status().Patch(ctx, c.pods[i], client.RawPatch(types.MergePatchType, []byte(readyJSON))); err != nil {
			return err
		}
	}
	return fleet.Await(ctx, func() error { return c.allReady(ctx) })
}

func (c *cluster) allReady(ctx context.Context) error {
	list := &v1alpha1.AgentWorkloadList{}
	if err := c.List(ctx, list); err != nil {
		return err
	}
	for i := range list.Items {
		if w := &list.Items[i]; w.Status.AvailableReplicas != replicas || w.Status.ObservedGeneration != w.Generation {
			return fmt.Errorf("workload %s is not ready: %+v", w.Name, w.Status)
		}
	}
	return nil
}

func (c *cluster) change(ctx context.Context, objects []client.Object, patch string) error {
	n := min(changes, len(objects))
	for i := range n {
		if err := c.Patch(ctx, objects[i*len(objects)/n], client.RawPatch(types.MergePatchType, []byte(patch))); err != nil {
			return err
		}
		time.Sleep(changeGap)
	}
	return nil
}

func (c *cluster) timeReconciles(ctx context.Context, when string, cause func() error) error {
	before, err := settled(ctx)
	if err != nil {
		return err
	}
	if err := cause(); err != nil {
		return err
	}
	after, err := settled(ctx)
	if err != nil {
		return err
	}
	count := after[reconcileTime+"_count"] - before[reconcileTime+"_count"]
	if count == 0 {
		return fmt.Errorf("nothing was reconciled %s", when)
	}
	c.record("Reconcile "+when+", mean, ms", 1000*(after[reconcileTime+"_sum"]-before[reconcileTime+"_sum"])/count)
	c.record("Reconciles "+when, count)
	return nil
}

// settled returns the controller's metrics once it has nothing to do.
func settled(ctx context.Context) (metrics map[string]float64, _ error) {
	err := fleet.Await(ctx, func() (err error) {
		if metrics, err = fleet.Scrape(ctx, metricsAddress); err == nil && metrics["workqueue_depth"]+metrics["controller_runtime_active_workers"] > 0 {
			return errors.New("the controller is still busy")
		}
		return err
	})
	return metrics, err
}
