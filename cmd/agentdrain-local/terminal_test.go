//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/creack/pty"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/prometheus/procfs"
)

const (
	ctrlC = "\x03"
	ctrlZ = "\x1a"
	// drainBegun is logged at the level info.
	drainBegun = "phase=Accepting"
)

type terminal struct {
	*machine
	keyboard *os.File
	screen   *gbytes.Buffer
	gate     string
}

func (m *machine) onTerminal(command *exec.Cmd) *terminal {
	gate := filepath.Join(m.t.TempDir(), "gate")
	command.Env = append(os.Environ(), "AS_LOCAL=1", "GATE="+gate, "PS1=shell>", "HISTFILE=", "TERM=dumb", "LC_ALL=C")
	keyboard, err := pty.Start(command)
	m.Expect(err).NotTo(HaveOccurred())
	m.t.Cleanup(func() {
		_ = keyboard.Close()
		_ = command.Wait()
	})
	return &terminal{machine: m, keyboard: keyboard, screen: gbytes.BufferReader(keyboard), gate: gate}
}

// inShell types a command for agentdrain-local into an interactive shell.
func (m *machine) inShell(arguments string) *terminal {
	t := m.onTerminal(exec.CommandContext(m.t.Context(), "bash", "--norc", "--noprofile", "-i"))
	t.shows("shell>")
	t.press(fmt.Sprintf("%q --db %q --listen 127.0.0.1:0 --log-level info --grace 5m -- %s\n", os.Args[0], m.db, arguments))
	return t
}

func (t *terminal) press(keys string) {
	t.t.Helper()
	t.Expect(t.keyboard.WriteString(keys)).To(Equal(len(keys)))
}

func (t *terminal) shows(pattern string) {
	t.t.Helper()
	t.Eventually(t.screen).Should(gbytes.Say(pattern))
}

func stateOf(pid int) func() (string, error) {
	return func() (string, error) {
		process, err := procfs.NewProc(pid)
		if err != nil {
			return "", err
		}
		stat, err := process.Stat()
		return stat.State, err
	}
}

func TestCtrlCLetsAToolFinishAndTheAgentReadsItsTerminal(t *testing.T) {
	m := newMachine(t)
	term := m.inShell(fmt.Sprintf("%q as-puppet r=tool", os.Args[0]))
	term.shows(`tool \d+ began`)
	term.press("before\n")
	term.shows(`read \[before\]`)
	term.press(ctrlC)
	term.shows(drainBegun)
	term.press("during\n")
	term.shows(`read \[during\]`)
	m.Expect(os.WriteFile(term.gate, nil, 0o600)).To(Succeed())
	term.shows("shell>")
	term.press("echo status=$?\n")
	term.shows("status=0")
	m.Expect(string(term.screen.Contents())).NotTo(ContainSubstring("cut runs off"))

	next := m.start(withPuppet()...)
	m.Eventually(next).Should(gbytes.Say("resumed after the tool"))
	m.Eventually(next.Terminate().Exited).Should(BeClosed())
}

func TestCtrlZSuspendsTheAgentAndItsToolUntilFg(t *testing.T) {
	m := newMachine(t)
	term := m.inShell(fmt.Sprintf("%q as-puppet r=tool", os.Args[0]))
	tool := m.capturePID(term.screen, `tool (\d+) began`)
	for range 2 {
		term.press(ctrlZ)
		term.shows(`(?s)Stopped.*shell>`)
		// A shell that is stopped inside vfork shows as D.
		m.Eventually(stateOf(tool)).Should(BeElementOf("T", "D"))
		term.press("echo $((6*7))th\n")
		term.shows("42th")
		term.press("fg\n")
		m.Eventually(stateOf(tool)).Should(Equal("S"))
		term.press("again\n")
		term.shows(`read \[again\]`)
	}
	term.press(ctrlC)
	term.shows(drainBegun)
	term.press(ctrlC)
	term.shows(`(?s)second Ctrl-C.*runs=r.*shell>`)
	m.Expect(syscall.Kill(tool, 0)).To(MatchError(syscall.ESRCH))
}

func TestAnAgentThatSuspendsItselfGivesTheShellBack(t *testing.T) {
	term := newMachine(t).inShell(`sh -c 'stty -echo && kill -TSTP 0 && echo back $((6*7))'`)
	term.shows(`(?s)Stopped.*shell>`)
	term.press("fg\n")
	term.shows("back 42")
}

func TestCtrlZIsIgnoredWithNoShellToResumeIt(t *testing.T) {
	m := newMachine(t)
	term := m.onTerminal(m.command(append([]string{"--log-level", "info"}, withPuppet("r=stuck")...)...))
	term.shows("stuck")
	term.press(ctrlZ)
	term.press("still here\n")
	term.shows(`read \[still here\]`)
	term.press(ctrlC)
	term.shows(drainBegun)
}
