// Package stack runs a real ledger and real sidecars for the suites, on loopback and with TLS between them.
package stack

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/agentdrain/agentdrain/test/bench/figures"
	"github.com/agentdrain/agentdrain/test/testbed"
)

const anyPort = "127.0.0.1:0"

// Scope stands for a test: what is started in it ends with it, and an error ends it.
// Only the goroutine of its body may use it.
type Scope struct {
	cleanups []func()
	err      error
}

// Main runs a suite, and reports its figures even if some of it failed.
func Main(body func(context.Context, *Scope), suites ...*figures.Suite) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := Within(ctx, body)
	stop()
	for _, suite := range suites {
		err = errors.Join(err, suite.Report())
	}
	if err != nil {
		log.Fatal(err)
	}
}

// Within calls body, ends its context, cleans up after it, and returns its failures.
func Within(ctx context.Context, body func(context.Context, *Scope)) (err error) {
	s := new(Scope)
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		for _, cleanup := range slices.Backward(s.cleanups) {
			cleanup()
		}
		if cause := recover(); cause != nil && cause != s {
			panic(cause)
		}
		err = s.err
	}()
	body(ctx, s)
	return nil
}

// Try calls body in a scope of its own. If that fails or outlasts its patience, this one goes on, and fails at its end.
func (s *Scope) Try(ctx context.Context, name string, patience time.Duration, body func(context.Context, *Scope)) (ok bool) {
	s.Must(ctx.Err())
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := Within(ctx, body)
	if err != nil {
		s.Errorf("%s: %w", name, err)
	}
	return err == nil
}

// Helper does nothing.
func (*Scope) Helper() {}

// Cleanup calls f when the scope ends.
func (s *Scope) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

// Errorf notes a failure.
func (s *Scope) Errorf(format string, args ...any) {
	s.err = errors.Join(s.err, fmt.Errorf(format, args...))
}

// Fatalf ends the scope.
func (s *Scope) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	panic(s)
}

// Skipf ends the scope.
func (s *Scope) Skipf(format string, args ...any) { s.Fatalf(format, args...) }

// Must ends the scope on an error.
func (s *Scope) Must(err error) { testbed.Must(s, err) }

// Await polls until a check passes. After a minute, its error ends the scope.
func (s *Scope) Await(ctx context.Context, check func() error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for err := check(); err != nil; err = check() {
		select {
		case <-ctx.Done():
			s.Fatalf("%w: %w", ctx.Err(), err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// TempDir lasts as long as the scope.
func (s *Scope) TempDir() string {
	dir, err := os.MkdirTemp("", "bench")
	s.Must(err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Listen takes a free port on loopback.
func (s *Scope) Listen() *net.TCPListener { return s.listen(anyPort) }

func (s *Scope) listen(address string) *net.TCPListener {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
	s.Must(err)
	s.Cleanup(func() { _ = listener.Close() })
	return listener.(*net.TCPListener)
}

// FreeAddress is for a server that opens its own port.
func (s *Scope) FreeAddress() string {
	listener := s.Listen()
	s.Must(listener.Close())
	return listener.Addr().String()
}
