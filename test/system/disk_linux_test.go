package system_test

import (
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/ledger/store/archive"
	"github.com/agentdrain/agentdrain/test/testbed"
)

// mayMount runs the test again in user and mount namespaces of its own, and is true there.
func mayMount(t *testing.T) bool {
	const marker = "AGENTDRAIN_TEST_MAY_MOUNT"
	if os.Getenv(marker) != "" {
		return true
	}
	t.Parallel()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$") //nolint:gosec // This very test.
	child.Env = append(os.Environ(), marker+"=1")
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if err := exec.CommandContext(t.Context(), "unshare", "-Urm", "true").Run(); err != nil {
		t.Skipf("this machine allows no user namespace: %v", err)
	}
	out, err := child.CombinedOutput()
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), "%s", out)
	return false
}

func TestAFullDiskAcknowledgesNothingAndRecovers(t *testing.T) {
	if !mayMount(t) {
		return
	}
	dir := t.TempDir()
	testbed.Must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=4m"))
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	w := worldOn(t, testbed.StartLedger(t, testbed.LedgerOptions{Open: sqliteIn(dir)}))
	p := w.pod()
	p.start("ended").succeed("")
	w.Expect(p.agent.Result(w.ctx, "ended")).Error().NotTo(HaveOccurred())
	turn := p.start("r")
	w.Expect(turn.checkpoint("acknowledged")).To(Succeed())

	w.Expect(os.WriteFile(filepath.Join(dir, "filler"), make([]byte, 4<<20), 0o600)).To(MatchError(syscall.ENOSPC))
	state := make([]byte, 100<<10)
	_, _ = rand.Read(state)
	waiting := async(func() error { return turn.Checkpoint(w.ctx, state) })
	w.Consistently(waiting, 2*time.Second).ShouldNot(Receive())
	w.Expect(w.admin(http.MethodPost, "submit?run=new&handler=work", "input").Status).To(Equal(http.StatusServiceUnavailable))
	w.Expect(archive.Backup(w.ctx, w.beside(w.ledger.Open), io.Discard)).To(Equal(2), "a backup is one way out")

	testbed.Must(t, syscall.Mount("tmpfs", dir, "tmpfs", syscall.MS_REMOUNT, "size=16m"))
	w.Eventually(waiting).Should(Receive(Succeed()))
	w.restartOn(w.ledger.Open)
	w.Eventually(func() bool { return p.raw(http.MethodGet, "/v1/runs/r/state", nil).Body == string(state) }).Should(BeTrue())
	w.Expect(p.info("r")).To(And(HaveField("Epoch", BeEquivalentTo(1)), HaveField("Checkpoints", BeEquivalentTo(2))))
	w.Expect(w.admin(http.MethodGet, "show?run=new", "").Status).To(Equal(http.StatusNotFound))
	w.Expect(w.admin(http.MethodPost, "purge?run=ended", "")).To(ok("1"))
}
