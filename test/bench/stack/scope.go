package stack

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"

	"github.com/agentdrain/agentdrain/internal/testbed"
)

// Scope stands for a test, so that a benchmark can use package testbed.
type Scope struct {
	cleanups []func()
}

type failure struct{ error }

// Within calls body, cleans up after it, and returns what ended it early.
// Only body's own goroutine may use the scope.
func Within(body func(*Scope)) (err error) {
	s := new(Scope)
	defer func() {
		for _, cleanup := range slices.Backward(s.cleanups) {
			cleanup()
		}
		if cause := recover(); cause != nil {
			failed, ok := cause.(failure)
			if !ok {
				panic(cause)
			}
			err = failed.error
		}
	}()
	body(s)
	return nil
}

// Helper does nothing.
func (*Scope) Helper() {}

// Cleanup calls f when the scope ends.
func (s *Scope) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

// Fatalf ends the scope.
func (*Scope) Fatalf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

// Errorf ends the scope.
func (s *Scope) Errorf(format string, args ...any) { s.Fatalf(format, args...) }

// Skipf ends the scope.
func (s *Scope) Skipf(format string, args ...any) { s.Fatalf(format, args...) }

// Must ends the scope on an error.
func (s *Scope) Must(err error) { testbed.Must(s, err) }

// TempDir lasts as long as the scope.
func (s *Scope) TempDir() string {
	dir, err := os.MkdirTemp("", "bench")
	s.Must(err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Spawn starts a process, and kills it when the scope ends.
func (s *Scope) Spawn(command *exec.Cmd) {
	s.Must(command.Start())
	s.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
}

// Listen takes a free port on loopback.
func (s *Scope) Listen() *net.TCPListener {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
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
