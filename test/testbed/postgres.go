package testbed

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/jackc/pgx/v5"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/ledger/store/postgres"
)

// Postgres is a real server, with its default durability, whose address survives Stop and Start.
type Postgres struct {
	// Line stands in front of it.
	Line *Relay

	t         T
	dir       string
	settings  []string
	server    *exec.Cmd
	databases atomic.Int64
}

// StartPostgres starts a server from $POSTGRES_BIN, with settings such as "fsync=off". It stops with the test.
func StartPostgres(t T, settings ...string) *Postgres {
	t.Helper()
	if os.Getenv("POSTGRES_BIN") == "" && os.Getenv("CI") == "" {
		t.Skipf("POSTGRES_BIN is not set; `make test` sets it from hack/postgres-bin")
	}
	p := &Postgres{t: t, dir: filepath.Join(t.TempDir(), "data"), settings: settings, Line: NewRelay(t, "")}
	if out, err := p.command("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	t.Cleanup(p.Stop)
	p.Start()
	return p
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	path := filepath.Join(os.Getenv("POSTGRES_BIN"), program)
	command := exec.CommandContext(context.Background(), path, append(args, "-D", p.dir)...) //nolint:gosec // The test's own server.
	command.SysProcAttr = notAsRoot()
	return command
}

// Start starts the server again after Stop, and returns when it takes connections.
func (p *Postgres) Start() {
	p.t.Helper()
	free := listen(p.t)
	Must(p.t, free.Close())
	args := []string{"-h", "127.0.0.1", "-p", strconv.Itoa(free.Addr().(*net.TCPAddr).Port), "-k", "", "-N", "500"}
	for _, setting := range p.settings {
		args = append(args, "-c", setting)
	}
	p.server = p.command("postgres", args...)
	Must(p.t, p.server.Start())
	p.Line.Point(free.Addr().String())
	Await(p.t, "Postgres to start", func() bool { return p.exec("SELECT 1") == nil })
}

// Stop crashes the server, which must then recover from its log.
func (p *Postgres) Stop() {
	if p.server != nil {
		_ = p.server.Process.Signal(syscall.SIGQUIT)
		_ = p.server.Wait()
		p.server = nil
	}
}

func (p *Postgres) exec(sql string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, "postgres://postgres@"+p.Line.Target()+"/postgres?sslmode=disable")
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}

// NewDatabase creates an empty database, and returns its connection string.
func (p *Postgres) NewDatabase(t T) string {
	t.Helper()
	name := fmt.Sprint("ledger", p.databases.Add(1))
	Must(t, p.exec("CREATE DATABASE "+name))
	return "postgres://postgres@" + p.Line.Address() + "/" + name + "?sslmode=disable"
}

// Opener creates an empty database, for LedgerOptions.Open.
func (p *Postgres) Opener(t T) func() (store.Database, error) {
	connection := p.NewDatabase(t)
	return func() (store.Database, error) { return postgres.Open(connection) }
}
