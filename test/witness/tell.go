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

// Linger comes before a run's last step. With $LINGER set, it keeps the run from ending until the test
// releases it, and calls checkpoint meanwhile, so that the run can move.
func Linger(ctx context.Context, run string, checkpoint func() error) error {
	for os.Getenv("LINGER") != "" && !released(ctx, run) {
		if err := checkpoint(); err != nil {
			return err
		}
	}
	return nil
}

// released waits as long as a step for the test to release a run, and reports whether it has.
func released(ctx context.Context, run string) bool {
	ctx, cancel := context.WithTimeout(ctx, StepTime)
	defer cancel()
	if get(ctx, "/released", url.Values{"run": {run}}) == nil {
		return true
	}
	<-ctx.Done()
	return false
}

func tell(ctx context.Context, run string, step int, at string) {
	if err := get(ctx, "/step", url.Values{"run": {run}, "step": {strconv.Itoa(step)}, "at": {at}}); err != nil {
		slog.Error("The witness missed a step", "error", err)
	}
}

//nolint:gosec // WITNESS_URL comes from whoever deploys the agent.
func get(ctx context.Context, path string, query url.Values) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, os.Getenv("WITNESS_URL")+path+"?"+query.Encode(), nil)
	if err != nil {
		panic(err)
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	return reply.Body.Close()
}
