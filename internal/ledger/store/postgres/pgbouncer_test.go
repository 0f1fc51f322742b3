package postgres_test

import (
	"bytes"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/ledger/store/archive"
	"github.com/agentdrain/agentdrain/internal/ledger/store/postgres"
	"github.com/agentdrain/agentdrain/test/storecontract"
	"github.com/agentdrain/agentdrain/test/testbed"
)

// startPgBouncer returns the address of a pooler in transaction mode.
func startPgBouncer(t *testing.T, server string) string {
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	testbed.Must(t, free.Close())
	host, port, _ := net.SplitHostPort(server)
	config := filepath.Join(t.TempDir(), "pgbouncer.ini")
	testbed.Must(t, os.WriteFile(config, fmt.Appendf(nil, `[databases]
* = host=%s port=%s user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_round_robin = 1
`, host, port, free.Addr().(*net.TCPAddr).Port), 0o600))
	args := []string{config}
	if os.Geteuid() == 0 {
		args = append(args, "-u", "nobody")
	}
	pooler := exec.CommandContext(t.Context(), os.Getenv("PGBOUNCER"), args...) //nolint:gosec // The test's own server.
	testbed.Must(t, pooler.Start())
	t.Cleanup(func() { _ = pooler.Wait() })
	testbed.Await(t, "PgBouncer to listen", func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", free.Addr().String())
		return err == nil && conn.Close() == nil
	})
	return free.Addr().String()
}

func TestBehindPgBouncer(t *testing.T) {
	if os.Getenv("PGBOUNCER") == "" {
		t.Skip("PGBOUNCER does not name the program")
	}
	t.Parallel()
	server := testbed.StartPostgres(t)
	pooler := startPgBouncer(t, server.Line.Address())
	create := func(t *testing.T) storecontract.Opener {
		connection, err := url.Parse(server.NewDatabase(t) + "&default_query_exec_mode=exec")
		testbed.Must(t, err)
		connection.Host = pooler
		return func() (store.Database, error) { return postgres.Open(connection.String()) }
	}
	storecontract.Run(t, create)

	g := NewWithT(t)
	database, err := create(t)()
	g.Expect(err).NotTo(HaveOccurred())
	defer database.Close()
	file, err := os.ReadFile("../archive/testdata/schema-1.jsonl")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(archive.Restore(t.Context(), bytes.NewReader(file), database.(archive.Database))).Error().NotTo(HaveOccurred())
	g.Expect(archive.Backup(t.Context(), database, new(bytes.Buffer))).To(Equal(2))
}
