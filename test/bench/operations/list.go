package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/agentdrain/agentdrain/api/runsapi"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

func list(ctx context.Context, r rig) {
	const runs, pageSize = 1000, 100
	agent := r.sidecar.Attach(ctx, r.Scope, func(context.Context, *agentdrain.Run) ([]byte, error) { return nil, nil })
	for i := range runs {
		r.Must(agent.Execute(ctx, fmt.Sprint("run-", i)))
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: r.ledger.Authority.ControllerTLS()}}
	url := fmt.Sprint("https://", r.ledger.AdminAddress, runsapi.Prefix, stack.Workload().String(), "/list?limit=", pageSize)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	r.Must(err)
	request.Header.Set(runsapi.TokenHeader, "anyone")
	r.record(fmt.Sprintf("List %d of %d runs (ms)", pageSize, runs), typical(func() float64 {
		began := time.Now()
		response, err := client.Do(request)
		r.Must(err)
		defer response.Body.Close()
		var page runsapi.Page
		if err := json.NewDecoder(response.Body).Decode(&page); err != nil || len(page.Runs) != pageSize {
			r.Fatalf("the list answered %s with %d runs: %v", response.Status, len(page.Runs), err)
		}
		return millisecondsSince(began)
	}))
}
