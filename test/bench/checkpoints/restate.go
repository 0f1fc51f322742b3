package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	restate "github.com/restatedev/sdk-go"
	"github.com/restatedev/sdk-go/server"

	"github.com/agentdrain/agentdrain/test/testbed"
)

func startRestate(ctx context.Context, r *rig) func(string) error {
	ingress, admin := r.FreeAddress(), r.FreeAddress()
	command := exec.CommandContext(ctx, "restate-server")
	command.Dir = r.TempDir()
	command.Env = append(os.Environ(),
		"RESTATE_DISABLE_TELEMETRY=true", "RESTATE_LISTEN_MODE=tcp", "RESTATE_ADVERTISED_HOST=127.0.0.1",
		"RESTATE_BIND_ADDRESS="+r.FreeAddress(), "RESTATE_INGRESS__BIND_ADDRESS="+ingress, "RESTATE_ADMIN__BIND_ADDRESS="+admin)
	r.Spawn(command)

	deployment := fmt.Sprintf(`{"uri": "http://%s"}`, serveRestateHandlers(r))
	testbed.Await(r, "Restate to start", func() bool {
		r.Must(ctx.Err())
		return post(ctx, "http://"+admin+"/deployments", deployment) == nil && post(ctx, "http://"+ingress+"/bench/ping", `""`) == nil
	})
	return func(id string) error { return post(ctx, "http://"+ingress+"/bench/work", strconv.Quote(id)) }
}

func serveRestateHandlers(r *rig) (address string) {
	ping := func(restate.Context, string) (bool, error) { return true, nil }
	work := func(ctx restate.Context, id string) (bool, error) {
		for {
			state, err := restate.Run(ctx, func(restate.RunContext) ([]byte, error) { return r.meter.next(id), nil }, restate.WithBinary)
			if err != nil {
				return false, err
			}
			if len(state) == 0 || isBrief(id) {
				return true, nil
			}
		}
	}
	service := restate.NewService("bench").Handler("ping", restate.NewServiceHandler(ping)).Handler("work", restate.NewServiceHandler(work))
	handler, err := server.NewRestate().WithLogger(testbed.Log().Handler(), true).Bind(service).Handler()
	r.Must(err)
	endpoint := &http.Server{Handler: handler, Protocols: new(http.Protocols), ReadHeaderTimeout: time.Minute}
	endpoint.Protocols.SetUnencryptedHTTP2(true)
	listener := r.Listen()
	go func() { _ = endpoint.Serve(listener) }()
	r.Cleanup(func() { _ = endpoint.Close() })
	return listener.Addr().String()
}

func post(ctx context.Context, url, body string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s: %s", response.Status, reply)
	}
	return err
}
