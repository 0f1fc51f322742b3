// Package controlplane runs envtest's API server with the real controller and ledger. It has no kubelet.
package controlplane

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/agentdrain/agentdrain/internal/controller"
	"github.com/agentdrain/agentdrain/internal/ledger/controllerrpc"
	"github.com/agentdrain/agentdrain/internal/ledger/pki"
	"github.com/agentdrain/agentdrain/internal/ledger/podrpc"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

const (
	// The controller knows the ledger's ports, so the two have a loopback address to themselves.
	host           = "127.0.84.43"
	metricsAddress = host + ":18080"
	namespace      = metav1.NamespaceDefault
	// crds is relative to a suite's directory.
	crds = "../../../config/crd/bases"

	// A pod that is on a node stays until its kubelet finishes its deletion.
	workloadJSON = `{"apiVersion": "agentdrain.dev/v1alpha1", "kind": "AgentWorkload", "metadata": {"namespace": %q, "name": %q}, "spec": {
		%s, "profile": {"runDuration": {"p50": "1m", "p99": "2m"}, "longestStep": "2s"},
		"template": {"spec": {"nodeName": "node", "serviceAccountName": "default", "containers": [{"name": "agent", "image": "agent"}]}}}}`
	readyJSON = `{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}],
		"containerStatuses": [{"name": "agent", "ready": true, "state": {"running": {}}}]}}`
)

// Cluster lasts as long as its scope.
type Cluster struct {
	client.Client
	Config             *rest.Config
	Ledger, Controller stack.Process
}

// Start runs the program "manager", and a ledger on a database.
func Start(ctx context.Context, s *stack.Scope, database string) *Cluster {
	log.SetLogger(logr.Discard())
	env := &envtest.Environment{CRDDirectoryPaths: []string{crds}, ErrorIfCRDPathMissing: true, UseExistingCluster: new(false), ControlPlaneStartTimeout: time.Minute}
	config, err := env.Start()
	s.Must(err)
	s.Cleanup(func() { _ = env.Stop() })
	scheme, err := controller.Scheme()
	s.Must(err)
	c := &Cluster{Config: config}
	c.Client, err = client.New(config, client.Options{Scheme: scheme})
	s.Must(err)

	_, _, err = controller.EnsureAuthority(ctx, c, namespace)
	s.Must(err)
	secret := &corev1.Secret{}
	s.Must(c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: pki.SecretName}, secret))
	c.Ledger = stack.StartLedgerAt(ctx, s, database, secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey],
		fmt.Sprint(host, ":", podrpc.Port), fmt.Sprint(host, ":", controllerrpc.Port)).Process

	kubeconfig := filepath.Join(s.TempDir(), "kubeconfig")
	s.Must(os.WriteFile(kubeconfig, env.KubeConfig, 0o600))
	command := exec.CommandContext(ctx, "manager", "--kubeconfig", kubeconfig, "--namespace", namespace, "--sidecar-image", "sidecar", //nolint:gosec // The file above.
		"--ledger-host", host, "--metrics-bind-address", metricsAddress, "--health-probe-bind-address", "0", "--log-level", "error")
	command.Stderr = os.Stderr
	c.Controller = stack.Process{Proc: s.Spawn(command).Proc, MetricsAddress: metricsAddress}
	return c
}

// CreateWorkload takes some fields of the spec, as JSON with no braces around them.
func (c *Cluster) CreateWorkload(ctx context.Context, s *stack.Scope, name, fields string) client.Object {
	workload := &unstructured.Unstructured{}
	s.Must(workload.UnmarshalJSON(fmt.Appendf(nil, workloadJSON, namespace, name, fields)))
	s.Must(c.Create(ctx, workload))
	return workload
}

// Merge applies a JSON merge patch.
func (c *Cluster) Merge(ctx context.Context, object client.Object, patch string) error {
	return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch)))
}

// MarkReady reports what a kubelet would of a pod that has started.
func (c *Cluster) MarkReady(ctx context.Context, pod client.Object) error {
	return c.Status().Patch(ctx, pod, client.RawPatch(types.MergePatchType, []byte(readyJSON)))
}
