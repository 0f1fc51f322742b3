// The sidecar runs beside each agent. See package sidecar.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/agentdrain/agentdrain/internal/sidecar"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
	"github.com/agentdrain/agentdrain/internal/version"
)

// softMemoryLimit makes the collector work before the container's limit does.
const softMemoryLimit = 96 << 20

func main() {
	version.AddFlag()
	flag.Parse()
	debug.SetMemoryLimit(softMemoryLimit)
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	log.Info("Starting the sidecar", "version", version.Version)
	if err := serve(log); err != nil {
		log.Error("The sidecar stopped", "error", err)
		os.Exit(1)
	}
}

func serve(log *slog.Logger) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	options := sidecar.Options{Log: log, Token: func() (string, error) {
		token, err := os.ReadFile(podconfig.TokenFile)
		return string(token), err
	}}
	if err := json.Unmarshal([]byte(os.Getenv(podconfig.Env)), &options.Config); err != nil {
		return fmt.Errorf("reading %s: %w", podconfig.Env, err)
	}
	options.Config.PodIPs = strings.FieldsFunc(os.Getenv(podconfig.PodIPsEnv), func(r rune) bool { return r == ',' })
	s, err := sidecar.New(options)
	if err != nil {
		return err
	}
	var config net.ListenConfig
	agent, agentErr := config.Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", podconfig.AgentPort))
	kubelet, kubeletErr := config.Listen(ctx, "tcp", fmt.Sprintf(":%d", podconfig.KubeletPort))
	if err := errors.Join(agentErr, kubeletErr); err != nil {
		return err
	}
	return s.Serve(ctx, agent, kubelet)
}
