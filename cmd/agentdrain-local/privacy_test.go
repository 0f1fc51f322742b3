//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	"github.com/prometheus/procfs"
)

func (m *machine) status(method, url string, header map[string]string) int {
	request, err := http.NewRequestWithContext(m.t.Context(), method, url, http.NoBody)
	m.Expect(err).NotTo(HaveOccurred())
	request.Host = header["Host"]
	request.Header = http.Header{"Agentdrain-Protocol": {"1"}, "Agentdrain-Token": {"me"}, "Upgrade": {"agentdrain-calls"}}
	if origin := header["Origin"]; origin != "" {
		request.Header.Set("Origin", origin)
	}
	response, err := http.DefaultClient.Do(request)
	m.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	return response.StatusCode
}

func TestAForeignHostOrOriginIsRefusedOnEveryPort(t *testing.T) {
	m := newMachine(t)
	session := m.start("--admin", "127.0.0.1:0")
	sidecar, admin := "http://"+m.capture(session.Out, `(.+)\n`), m.capture(session.Err, `is at (.+)\n`)
	for request, served := range map[string]int{
		"GET " + sidecar + "/v1/runs/r": http.StatusNotFound, "POST " + sidecar + "/v1/calls": http.StatusSwitchingProtocols,
		"GET " + admin + "list": http.StatusOK,
	} {
		method, url, _ := strings.Cut(request, " ")
		for _, header := range []map[string]string{nil, {"Host": "localhost:1"}, {"Host": "[::1]:1"}, {"Origin": "http://localhost:3000"}} {
			m.Expect(m.status(method, url, header)).To(Equal(served), "%s with %v", request, header)
		}
		for _, header := range []map[string]string{{"Host": "site.example:7421"}, {"Host": "site"}, {"Origin": "https://site.example"}} {
			m.Expect(m.status(method, url, header)).To(Equal(http.StatusForbidden), "%s with %v", request, header)
		}
	}
	// The other two are the ledger's, which need this process's own token and certificate.
	m.Expect(m.listeningPorts(session.Command.Process.Pid)).To(HaveLen(4))
	m.Eventually(session.Terminate()).Should(gexec.Exit(0))
}

func (m *machine) listeningPorts(pid int) map[uint64]bool {
	const listening = 10
	proc, err := procfs.NewDefaultFS()
	m.Expect(err).NotTo(HaveOccurred())
	process, err := proc.Proc(pid)
	m.Expect(err).NotTo(HaveOccurred())
	open, err := process.FileDescriptorTargets()
	m.Expect(err).NotTo(HaveOccurred())
	sockets, err := proc.NetTCP() //nolint:staticcheck // Its replacement needs netlink.
	m.Expect(err).NotTo(HaveOccurred())
	ports := map[uint64]bool{}
	for _, socket := range sockets {
		if socket.St == listening && slices.Contains(open, fmt.Sprintf("socket:[%d]", socket.Inode)) {
			ports[socket.LocalPort] = true
		}
	}
	return ports
}

func TestOnlyItsOwnerCanReadTheDatabase(t *testing.T) {
	m := newMachine(t)
	modes := func() map[string]fs.FileMode {
		names, _ := filepath.Glob(m.db + "*")
		modes := map[string]fs.FileMode{}
		for _, name := range names {
			info, err := os.Stat(name)
			m.Expect(err).NotTo(HaveOccurred())
			modes[strings.TrimPrefix(name, m.db)] = info.Mode()
		}
		return modes
	}
	private := map[string]fs.FileMode{"": 0o600, "-wal": 0o600, "-shm": 0o600, ".lock": 0o600, ".agent.lock": 0o600}
	first := m.start(withPuppet("r=stuck")...)
	m.Eventually(first).Should(gbytes.Say("stuck"))
	m.Expect(modes()).To(Equal(private))

	// An earlier release that was killed leaves its files like this.
	m.Eventually(first.Kill()).Should(gexec.Exit())
	for suffix := range private {
		m.Expect(os.Chmod(m.db+suffix, 0o644)).To(Succeed()) //nolint:gosec // That is the fault under test.
	}
	second := m.start(withPuppet()...)
	m.Eventually(second).Should(gbytes.Say("stuck"))
	m.Expect(modes()).To(Equal(private))
	m.Eventually(second.Kill()).Should(gexec.Exit())
}
