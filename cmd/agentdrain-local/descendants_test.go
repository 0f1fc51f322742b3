//go:build linux

package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
)

// Every descendant inherits a lock on the file $1, so the lock is free only when all are dead.
const (
	spawner = `exec 9>"$1"; flock 9; trap 'exit 3' USR1
		work='trap "" TERM HUP; echo working; exec sleep 300 >/dev/null 2>&1'
		sh -c "$work" &
		setsid $2 sh -c "$work" &
		(setsid sh -c "$work" &)
		(setsid $2 sh -c "$work" &)
		echo "agent $$, parent $PPID."; while :; do sleep 0.05; done`
	checker = `flock -n "$1" echo alone || echo raced`
)

type spawned struct {
	*gexec.Session
	lock          string
	agent, keeper int
}

// spawn starts an agent with four descendants. Three have sessions of their own, two of those are
// orphans, and two run under the wrapper, which can clear their environment.
func (m *machine) spawn(wrapper string) spawned {
	s := spawned{lock: filepath.Join(m.t.TempDir(), "held")}
	s.Session = m.start("--grace", "2s", "--", "sh", "-c", spawner, "sh", s.lock, wrapper)
	m.Eventually(s.Out.Contents).Should(MatchRegexp(`(?s)(working.*){4}`))
	s.agent, s.keeper = m.capturePID(s.Out, `agent (\d+),`), m.capturePID(s.Out, `parent (\d+)\.`)
	return s
}

func (m *machine) isHeld(path string) bool {
	file, err := os.Open(path) //nolint:gosec // The test's own file.
	m.Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil
}

func TestNoDescendantOutlivesTheAgent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		end    func(spawned)
		status int
	}{
		"the agent exits":            {func(s spawned) { s.Signal(syscall.SIGUSR1) }, 3},
		"the agent is killed":        {func(s spawned) { _ = syscall.Kill(s.agent, syscall.SIGKILL) }, 137},
		"a stop":                     {func(s spawned) { s.Terminate() }, 143},
		"agentdrain-local is killed": {func(s spawned) { s.Kill() }, 137},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			s := m.spawn("env -i")
			m.Expect(m.isHeld(s.lock)).To(BeTrue())
			c.end(s)
			// This also waits for the keeper, which shares the session's stdout.
			m.Eventually(s.Session).Should(gexec.Exit(c.status))
			m.Expect(m.isHeld(s.lock)).To(BeFalse())
		})
	}
}

func TestTheNextStartWaitsForASlowKeeper(t *testing.T) {
	m := newMachine(t)
	s := m.spawn("env -i")
	m.Expect(syscall.Kill(s.keeper, syscall.SIGSTOP)).To(Succeed())
	m.Eventually(stateOf(s.keeper)).Should(Equal("T"))
	s.Kill()
	next := m.start("--", "sh", "-c", checker, "sh", s.lock)
	m.Eventually(next.Err).Should(gbytes.Say("Waiting for the last agent's processes"))
	m.Expect(syscall.Kill(s.keeper, syscall.SIGCONT)).To(Succeed())
	m.Eventually(next).Should(gexec.Exit(0))
	m.Expect(next).To(gbytes.Say("alone"))
}

func TestAKilledKeepersWorkIsDoneForIt(t *testing.T) {
	m := newMachine(t)
	s := m.spawn("")
	m.Expect(syscall.Kill(s.keeper, syscall.SIGKILL)).To(Succeed())
	m.Eventually(s.Session).Should(gexec.Exit(137))
	m.Expect(m.isHeld(s.lock)).To(BeFalse())
}

func TestTheNextStartKillsWhatIsLeftOfItsOwnAgentOnly(t *testing.T) {
	m := newMachine(t)
	neighbour := *m
	neighbour.db += ".other"
	s, other := m.spawn(""), neighbour.spawn("")
	// Neither may get to clean up after the other.
	m.Eventually(stateOf(s.Signal(syscall.SIGSTOP).Command.Process.Pid)).Should(Equal("T"))
	m.Expect(syscall.Kill(s.keeper, syscall.SIGKILL)).To(Succeed())
	m.Eventually(s.Kill()).Should(gexec.Exit(137))
	m.Expect(m.isHeld(s.lock)).To(BeTrue())

	next := m.start("--", "sh", "-c", checker, "sh", s.lock)
	m.Eventually(next).Should(gexec.Exit(0))
	m.Expect(next).To(gbytes.Say("alone"))
	m.Eventually(other.Signal(syscall.SIGUSR1)).Should(gexec.Exit(3))
}

func TestAsPID1NoDescendantOutlivesTheAgent(t *testing.T) {
	m := newMachine(t)
	m.attr = asPID1()
	s := m.spawn("env -i")
	m.Eventually(s.Signal(syscall.SIGUSR1)).Should(gexec.Exit(3))
	m.Expect(m.isHeld(s.lock)).To(BeFalse())
}

func TestAnAgentUnderAWrapperCleansUpAfterAStop(t *testing.T) {
	m := newMachine(t)
	session := m.start("--grace", "5m", "--", "sh", "-c", `sh -c "$1"; echo unreached`, "sh",
		`trap 'sleep 0.2; echo cleaned; exit' TERM; echo up; while :; do sleep 0.05; done`)
	m.Eventually(session).Should(gbytes.Say("up"))
	m.Eventually(session.Terminate()).Should(gexec.Exit(143))
	m.Expect(session).To(gbytes.Say("cleaned"))
}

func TestAWorkerWhoseParentIsKilledDoesNotFailItsRun(t *testing.T) {
	m := newMachine(t)
	first := m.start("--", "sh", "-c", `echo "agent $$,"; "$1" as-puppet r=tool; echo unreached`, "sh", os.Args[0])
	m.Eventually(first).Should(gbytes.Say(`tool \d+ began`))
	m.Expect(syscall.Kill(m.capturePID(first.Out, `agent (\d+),`), syscall.SIGKILL)).To(Succeed())
	m.Eventually(first).Should(gexec.Exit(137))
	next := m.start(withPuppet()...)
	m.Eventually(next).Should(gbytes.Say(`tool \d+ began`))
	m.Eventually(next.Kill()).Should(gexec.Exit())
}

func TestTheAgentGetsTheCallersDescriptorsAndNotTheKeepersLock(t *testing.T) {
	m := newMachine(t)
	given, err := os.Create(filepath.Join(t.TempDir(), "given"))
	m.Expect(err).NotTo(HaveOccurred())
	defer given.Close()
	command := m.command("--", "sh", "-c", `echo hello >&3; ls -l /proc/$$/fd; true`)
	command.ExtraFiles = []*os.File{given}
	session := m.launch(command)
	m.Eventually(session).Should(gexec.Exit(0))
	m.Expect(os.ReadFile(given.Name())).To(BeEquivalentTo("hello\n"))
	m.Expect(string(session.Out.Contents())).To(And(ContainSubstring("given"), Not(ContainSubstring(".lock"))))
}
