// Package testbed runs the real ledger, sidecars and Go SDK inside a test, on loopback.
package testbed

import (
	"context"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
)

// T is the part of testing.T, and of GinkgoT, that a testbed needs.
type T interface {
	Helper()
	Cleanup(func())
	TempDir() string
	Fatalf(format string, args ...any)
	Errorf(format string, args ...any)
	Skipf(format string, args ...any)
}

var captured atomic.Pointer[slog.Logger]

// CaptureLogs sends to w every line, debug ones too, of all that starts before the test ends.
func CaptureLogs(t T, w io.Writer) {
	captured.Store(slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: slog.LevelDebug})))
	t.Cleanup(func() { captured.Store(nil) })
}

// Log is quiet unless TESTBED_LOG is set, or logs are captured.
func Log() *slog.Logger {
	if log := captured.Load(); log != nil {
		return log
	}
	if os.Getenv("TESTBED_LOG") == "" {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(slog.NewTextHandler(os.Stderr, nil))
}

// Must ends the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// background runs serve until the returned function, or the test's end, stops it.
func background(t T, serve func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- serve(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("a part of the testbed failed: %v", err)
		}
	})
	t.Cleanup(stop)
	return stop
}

func listen(t T) net.Listener {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	Must(t, err)
	return listener
}
