package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/agentdrain/agentdrain/internal/admin"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/bench/stack"
)

func list(ctx context.Context, s *stack.Scope, k *stack.Stack) {
	const runs, pageSize = 1000, 100
	execute := k.Attach(ctx, func(context.Context, *agentdrain.Run) ([]byte, error) { return nil, nil })
	for i := range runs {
		s.Must(execute(fmt.Sprint("run-", i)))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprint(k.AdminURL, "list?limit=", pageSize), http.NoBody)
	s.Must(err)
	request.Header.Set(admin.TokenHeader, "anyone")
	others.Add(fmt.Sprintf("List %d of %d runs (ms)", pageSize, runs), subject, typical(func() float64 {
		began := time.Now()
		response, err := k.Admin.Do(request)
		s.Must(err)
		defer response.Body.Close()
		var page admin.Page
		if err := json.NewDecoder(response.Body).Decode(&page); err != nil || len(page.Runs) != pageSize {
			s.Fatalf("the list answered %s with %d runs: %v", response.Status, len(page.Runs), err)
		}
		return millisecondsSince(began)
	}))
}
