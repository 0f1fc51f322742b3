package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// startServers starts a fresh server for each hosting that needs its own, so that no earlier run weighs on a trial.
func (b *bench) startServers(ctx context.Context, hostings []string) (stop func(), err error) {
	dir, err := os.MkdirTemp("", "trials")
	if err != nil {
		return func() {}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var servers []*exec.Cmd
	stop = func() {
		cancel()
		for _, server := range servers {
			_ = server.Wait()
		}
		_ = os.RemoveAll(dir)
	}
	start := func(health, program string, args ...string) error {
		server := exec.CommandContext(ctx, program, args...) //nolint:gosec // The commands below.
		server.Dir, server.Stderr = dir, os.Stderr
		server.Env = append(os.Environ(), "RESTATE_ADVERTISED_HOST=127.0.0.1")
		if err := server.Start(); err != nil {
			return err
		}
		servers = append(servers, server)
		return until(ctx, func() error { return call(ctx, http.MethodGet, "http://"+b.server+health, "") })
	}
	if slices.ContainsFunc(hostings, onRestate) {
		err = start(":9070/health", "restate-server", "--config-file", b.Path("test/bench/trials/restate.toml"))
	}
	if slices.Contains(hostings, temporal) {
		err = errors.Join(err, start(":7243/api/v1/namespaces/default", "temporal", "server", "start-dev",
			"--headless", "--ip", "0.0.0.0", "--http-port", "7243", "--db-filename", "temporal.db", "--log-level", "never"))
	}
	return stop, err
}

func call(ctx context.Context, method, url, body string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if reply.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s: %s: %s", url, reply.Status, text)
	}
	return err
}

// until tries ten times a second until there is no error, and gives the last one when ctx ends.
func until(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}
