package witness

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"
)

// Step takes a step of some length, and tells the witness at $WITNESS_URL of its start and end.
func Step(ctx context.Context, run string, step int, length time.Duration) error {
	tell(ctx, run, step, "start")
	select {
	case <-time.After(length):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	tell(ctx, run, step, "end")
	return nil
}

//nolint:gosec // WITNESS_URL comes from whoever deploys the agent.
func tell(ctx context.Context, run string, step int, at string) {
	query := url.Values{"run": {run}, "step": {strconv.Itoa(step)}, "at": {at}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, os.Getenv("WITNESS_URL")+"/step?"+query.Encode(), nil)
	if err != nil {
		panic(err)
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		slog.Error("The witness missed a step", "error", err)
		return
	}
	reply.Body.Close()
}
