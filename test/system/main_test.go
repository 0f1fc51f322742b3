package system_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/agentdrain/agentdrain/test/testbed"
)

// sharedPostgres is set with STORE=postgres, which runs every world on it in place of SQLite.
var sharedPostgres *testbed.Postgres

func TestMain(m *testing.M) {
	var s suite
	defer s.end()
	if os.Getenv("STORE") == "postgres" && os.Getenv("POSTGRES_BIN") != "" {
		sharedPostgres = testbed.StartPostgres(&s)
	}
	m.Run()
}

func defaultStore(t testbed.T) (options testbed.LedgerOptions) {
	if sharedPostgres != nil {
		options.Open = sharedPostgres.Opener(t)
	}
	return options
}

// suite is a testbed.T that lasts for all the tests.
type suite struct{ cleanups []func() }

func (*suite) Helper()                             {}
func (s *suite) Cleanup(f func())                  { s.cleanups = append(s.cleanups, f) }
func (*suite) Fatalf(format string, args ...any)   { panic(fmt.Sprintf(format, args...)) }
func (s *suite) Errorf(format string, args ...any) { s.Fatalf(format, args...) }
func (s *suite) Skipf(format string, args ...any)  { s.Fatalf(format, args...) }

func (s *suite) TempDir() string {
	dir, err := os.MkdirTemp("", "agentdrain")
	testbed.Must(s, err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (s *suite) end() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}
