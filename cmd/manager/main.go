// Command manager runs the AgentWorkload controller.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/agentdrain/agentdrain/internal/controller"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
	"github.com/agentdrain/agentdrain/internal/ledger/controllerrpc"
	"github.com/agentdrain/agentdrain/internal/ledger/podrpc"
	"github.com/agentdrain/agentdrain/internal/version"
)

const containerName = "manager"

type settings struct {
	namespace, sidecarImage, ledgerHost, metricsAddress, healthAddress string

	namespaces []string
}

func main() {
	var s settings
	var level slog.Level
	flag.StringVar(&s.namespace, "namespace", cmp.Or(os.Getenv("POD_NAMESPACE"), "agentdrain-system"), "the operator's own namespace")
	flag.Func("namespaces", "the namespaces to serve, with commas between them (default: all)", func(list string) error {
		s.namespaces = append(s.namespaces, strings.Split(list, ",")...)
		return nil
	})
	flag.StringVar(&s.sidecarImage, "sidecar-image", "", "the sidecar's image (default: that of this container, in the pod $POD_NAME)")
	flag.StringVar(&s.ledgerHost, "ledger-host", "", "the ledger's host (default: agentdrain-ledger.NAMESPACE.svc)")
	flag.StringVar(&s.metricsAddress, "metrics-bind-address", ":8080", "where to serve metrics, or 0 for nowhere")
	flag.StringVar(&s.healthAddress, "health-probe-bind-address", ":8081", "where to serve /healthz and /readyz")
	flag.TextVar(&level, "log-level", slog.LevelInfo, "debug, info, warn or error")
	version.AddFlag()
	flag.Parse()

	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	logger.Info("Starting the controller", "version", version.Version)
	if err := serve(signals.SetupSignalHandler(), s); err != nil {
		logger.Error(err, "The controller cannot go on")
		os.Exit(1)
	}
}

func serve(ctx context.Context, s settings) error {
	cluster, err := config.GetConfig()
	if err != nil {
		return err
	}
	live, err := client.New(cluster, client.Options{})
	if err != nil {
		return err
	}
	authority, certificate, err := controller.EnsureAuthority(ctx, live, s.namespace)
	if err != nil {
		return err
	}
	if s.sidecarImage == "" {
		if s.sidecarImage, err = ownImage(ctx, live, s.namespace); err != nil {
			return fmt.Errorf("finding the sidecar's image, since --sidecar-image is not set: %w", err)
		}
	}
	host := cmp.Or(s.ledgerHost, "agentdrain-ledger."+s.namespace+".svc")
	ledger := controllerrpc.NewClient(net.JoinHostPort(host, strconv.Itoa(controllerrpc.Port)), authority.ControllerTLS())
	mgr, err := controller.NewManager(cluster, manager.Options{
		LeaderElection:                true,
		LeaderElectionID:              "agentdrain-controller",
		LeaderElectionNamespace:       s.namespace,
		LeaderElectionReleaseOnCancel: true,
		Metrics:                       metrics.Options{BindAddress: s.metricsAddress},
		HealthProbeBindAddress:        s.healthAddress,
	}, ledger, podspec.Operator{SidecarImage: s.sidecarImage, Ledger: net.JoinHostPort(host, strconv.Itoa(podrpc.Port)), CA: certificate}, s.namespaces...)
	if err != nil {
		return err
	}
	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// ownImage follows whatever renamed the operator's image: kustomize, a chart or kubectl set image.
func ownImage(ctx context.Context, live client.Reader, namespace string) (string, error) {
	pod := &corev1.Pod{}
	if err := live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: os.Getenv("POD_NAME")}, pod); err != nil {
		return "", err
	}
	for i := range pod.Spec.Containers {
		if container := &pod.Spec.Containers[i]; container.Name == containerName {
			return container.Image, nil
		}
	}
	return "", fmt.Errorf("pod %s has no container named %s", pod.Name, containerName)
}
