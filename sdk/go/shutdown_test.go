package agentdrain

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestShutdownClosesInReverseAndNothingStopsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			mu    sync.Mutex
			order []string
		)
		step := func(name string, then func() error) (string, func(context.Context) error) {
			return name, func(ctx context.Context) error {
				mu.Lock()
				if ctx.Err() == nil {
					order = append(order, name)
				}
				mu.Unlock()
				return then()
			}
		}
		release := make(chan struct{})
		defer close(release)
		a := New()
		a.OnFlush(step("traces", func() error { return nil }))
		a.OnShutdown(step("database", func() error { return errors.New("no") }))
		a.OnShutdown(step("queue", func() error { panic("boom") }))
		a.OnShutdown(step("server", func() error { <-release; return nil }))

		began := time.Now()
		err := a.Shutdown(t.Context())
		if took := time.Since(began); took > defaultCleanup {
			t.Errorf("it took %v of a budget of %v", took, defaultCleanup)
		}
		if again := a.Shutdown(t.Context()); !errors.Is(again, err) {
			t.Errorf("a second call returned %v", again)
		}
		if want := []string{"server", "queue", "database", "traces"}; !slices.Equal(order, want) {
			t.Errorf("closed %v, want %v", order, want)
		}
		for _, want := range []string{"server: context deadline exceeded", "queue: panic: boom", "database: no"} {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%q lacks %q", err, want)
			}
		}
	})
}
