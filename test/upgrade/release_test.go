package upgrade_test

import (
	"encoding/json"
	"net"
	"os/exec"
	"path/filepath"
	"sync"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
	"github.com/agentdrain/agentdrain/test/testbed"
)

func (w *world) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(w.t.Context(), filepath.Join(w.release, "bin", program), args...) //nolint:gosec // Built by this test.
	command.Stderr = w.t.Output()
	return command
}

// startProcess gives a program one listener for each relay, and points the relay at it.
// Nothing restarts it: stop kills it, and fails the test if it had ended by itself.
func (w *world) startProcess(program string, fronts []*testbed.Relay, env ...string) (stop func()) {
	command := w.command(program)
	command.Env = env
	for _, front := range fronts {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		testbed.Must(w.t, err)
		defer listener.Close()
		file, err := listener.File()
		testbed.Must(w.t, err)
		defer file.Close()
		command.ExtraFiles = append(command.ExtraFiles, file)
		front.Point(listener.Addr().String())
	}
	// The released test programs exit when their input closes.
	_, err := command.StdinPipe()
	testbed.Must(w.t, err)
	testbed.Must(w.t, command.Start())
	stop = sync.OnceFunc(func() {
		// Whoever gets one of these ports next must not be sent its traffic.
		for _, front := range fronts {
			front.Point("")
		}
		_ = command.Process.Kill()
		_ = command.Wait()
		if command.ProcessState.Exited() {
			w.t.Errorf("the released %s ended by itself: %v", program, command.ProcessState)
		}
	})
	w.t.Cleanup(stop)
	return stop
}

// The released cmd/ledger and cmd/sidecar serve only in a pod. Its test/chaos/member runs the same code on given ports.
func (w *world) startReleasedLedger() (stop func()) {
	return w.startProcess("part", []*testbed.Relay{w.ledger.Pods, w.ledger.Control, w.ledger.Admin}, "ROLE=ledger", "NAME=released ledger",
		"DATABASE="+w.database.location(), "CA_CERT="+string(w.ledger.CertPEM), "CA_KEY="+string(w.ledger.KeyPEM))
}

func (w *world) releasedSidecar(uid string, config podconfig.Config) (string, func()) {
	encoded, err := json.Marshal(config)
	testbed.Must(w.t, err)
	loopback, kubelet := testbed.NewRelay(w.t, ""), testbed.NewRelay(w.t, "")
	stop := w.startProcess("part", []*testbed.Relay{loopback, kubelet}, "ROLE=sidecar", "NAME="+uid, "POD="+uid, "AGENTDRAIN_CONFIG="+string(encoded))
	return loopback.Address(), stop
}

func (w *world) backUpWithRelease() []byte {
	command := w.command("ledger", "--data-dir", w.database.dir, "backup")
	command.Env = []string{}
	if w.database.postgres != "" {
		command.Env = []string{"AGENTDRAIN_POSTGRES=" + w.database.postgres}
	}
	backup, err := command.Output()
	w.Expect(err).NotTo(HaveOccurred())
	return backup
}
