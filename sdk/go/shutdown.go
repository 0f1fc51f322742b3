package agentdrain

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"
)

// defaultCleanup is the budget when the sidecar is not there to give one.
const defaultCleanup = 4 * time.Second

type closer struct {
	name  string
	close func(context.Context) error
}

type shutdown struct {
	once               sync.Once
	err                error
	closers, telemetry []closer
}

// OnShutdown registers something to close after the drain. The last registered is closed first.
func (a *Agent) OnShutdown(name string, closeIt func(context.Context) error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.shutdown.closers = append(a.shutdown.closers, closer{name, closeIt})
}

// OnFlush registers a flush of telemetry, which comes after every closer so that it sees them.
func (a *Agent) OnFlush(name string, flush func(context.Context) error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.shutdown.telemetry = append(a.shutdown.telemetry, closer{name, flush})
}

// Shutdown waits for the drain, cancels any run that is left, runs the closers and flushes
// telemetry. A closer that fails, panics or hangs does not stop the rest. Ending ctx cuts
// only the wait for the drain. Later calls wait for the first, and return its error.
func (a *Agent) Shutdown(ctx context.Context) error {
	a.shutdown.once.Do(func() {
		budget := a.awaitDrain(ctx)
		a.detach(ErrFenced)
		a.mu.Lock()
		steps := slices.Concat(a.shutdown.telemetry, a.shutdown.closers, []closer{{"handlers", a.awaitHandlers}})
		a.mu.Unlock()
		slices.Reverse(steps)
		a.shutdown.err = closeAll(context.WithoutCancel(ctx), steps, budget)
		a.client.hangUp()
	})
	return a.shutdown.err
}

// awaitDrain returns the time that is left for cleaning up.
func (a *Agent) awaitDrain(ctx context.Context) time.Duration {
	select {
	case <-a.Attached():
	default:
		return defaultCleanup
	}
	drained, err := a.client.tryAWhile(ctx, http.MethodPost, "/v1/processes/"+a.process+"/drain", nil)
	budget, err := decode[struct{ CleanupMillis int64 }](drained.body, err)
	if err != nil {
		a.log.Warn("agentdrain: shutting down without a drain", "error", err)
		return defaultCleanup
	}
	a.awaitLastReplies()
	return time.Duration(budget.CleanupMillis) * time.Millisecond
}

// awaitLastReplies gives a run's "stop" a moment to arrive, since the end of the drain may overtake it.
func (a *Agent) awaitLastReplies() {
	a.mu.Lock()
	runs := slices.Collect(maps.Values(a.runs))
	a.mu.Unlock()
	moment, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, run := range runs {
		select {
		case <-run.ctx.Done():
		case <-moment.Done():
		}
	}
}

func (a *Agent) awaitHandlers(context.Context) error {
	a.working.Wait()
	return nil
}

// closeAll gives each step what is left of the budget, less a reserve for each later step.
func closeAll(ctx context.Context, steps []closer, budget time.Duration) (err error) {
	const leastReserve = 50 * time.Millisecond
	end, reserve := time.Now().Add(budget), max(leastReserve, budget/time.Duration(2*len(steps)))
	for i, step := range steps {
		reserved := time.Duration(len(steps)-1-i) * reserve
		if failure := step.within(ctx, max(reserve, time.Until(end)-reserved)); failure != nil {
			err = errors.Join(err, fmt.Errorf("closing %s: %w", step.name, failure))
		}
	}
	return err
}

func (c closer) within(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		defer func() {
			if value := recover(); value != nil {
				done <- fmt.Errorf("panic: %v", value)
			}
		}()
		done <- c.close(ctx)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
