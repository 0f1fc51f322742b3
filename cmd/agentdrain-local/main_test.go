//go:build linux

package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

const (
	runs  = 5
	steps = 20
)

// The test binary is also the program under test, and its agent.
func TestMain(m *testing.M) {
	SetDefaultEventuallyTimeout(time.Minute)
	switch {
	case len(os.Args) > 1 && os.Args[1] == "as-agent":
		agent()
	case len(os.Args) > 1 && os.Args[1] == "as-puppet":
		puppet(os.Args[2:])
	case os.Getenv("AS_LOCAL") != "":
		main()
	default:
		m.Run()
	}
}

func agent() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	a := agentdrain.New()
	a.Handle("count", func(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
		for step, _ := strconv.Atoi(string(run.State)); step < steps; step++ {
			fmt.Printf("%s:%d\n", run.ID, step)
			time.Sleep(100 * time.Millisecond)
			if err := run.Checkpoint(ctx, []byte(strconv.Itoa(step+1))); err != nil {
				return nil, err
			}
		}
		return nil, nil
	})
	go func() {
		for id := range runs {
			_, _ = a.Submit(ctx, strconv.Itoa(id), "count", nil)
		}
		for id := range runs {
			if _, err := a.Result(ctx, strconv.Itoa(id)); err != nil {
				return
			}
		}
		fmt.Println("done")
	}()
	_ = a.Serve(ctx)
}

type machine struct {
	*WithT
	t    *testing.T
	db   string
	attr *syscall.SysProcAttr
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	return &machine{WithT: NewWithT(t), t: t, db: filepath.Join(t.TempDir(), "new dir", "runs.db")}
}

func (m *machine) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(m.t.Context(), os.Args[0], append([]string{"--db", m.db, "--listen", "127.0.0.1:0"}, args...)...) //nolint:gosec // This binary.
	command.Env, command.SysProcAttr = append(os.Environ(), "AS_LOCAL=1"), m.attr
	return command
}

func (m *machine) start(args ...string) *gexec.Session { return m.launch(m.command(args...)) }

func (m *machine) launch(command *exec.Cmd) *gexec.Session {
	session, err := gexec.Start(command, nil, nil)
	if err != nil && m.attr != nil && os.Getenv("CI") == "" {
		m.t.Skipf("this machine allows no user namespace: %v", err)
	}
	m.Expect(err).NotTo(HaveOccurred())
	return session
}

func TestTheNextStartResumesEveryRun(t *testing.T) {
	t.Parallel()
	for stop, mayRepeat := range map[syscall.Signal]int{syscall.SIGTERM: 0, syscall.SIGKILL: runs} {
		t.Run(stop.String(), func(t *testing.T) {
			m := newMachine(t)
			first := m.start("--", os.Args[0], "as-agent")
			m.Eventually(first).Should(gbytes.Say(":3\n"))
			m.Eventually(first.Signal(stop)).Should(gexec.Exit(map[syscall.Signal]int{syscall.SIGKILL: 137}[stop]))
			m.Expect(first).NotTo(gbytes.Say("done"))
			second := m.start("--", os.Args[0], "as-agent")
			m.Eventually(second).Should(gbytes.Say("done"))
			m.Eventually(second.Terminate()).Should(gexec.Exit(0))

			begun := strings.Fields(string(first.Out.Contents()) + string(second.Out.Contents()))
			for n := range runs * steps {
				m.Expect(begun).To(ContainElement(fmt.Sprint(n/steps, ":", n%steps)))
			}
			m.Expect(len(begun) - len([]string{"done"}) - runs*steps).To(BeNumerically("<=", mayRepeat))
		})
	}
}

// asPID1 starts a process as a container would, with no privilege.
func asPID1() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Geteuid(), Size: 1}},
	}
}

func TestAsPID1ItReapsOrphansForwardsSignalsAndPassesOnTheStatus(t *testing.T) {
	m := newMachine(t)
	m.attr = asPID1()
	// A zombie still answers kill -0.
	session := m.start("--", "sh", "-c", `trap 'echo hup' HUP; trap 'exit 7' TERM
		orphan=$(sh -c 'sleep 0.1 >/dev/null & echo $!'); while kill -0 $orphan 2>/dev/null; do sleep 0.05; done
		echo reaped; while :; do sleep 0.05; done`)
	m.Eventually(session).Should(gbytes.Say("reaped\n"))
	m.Expect(os.ReadFile(fmt.Sprintf("/proc/%d/status", session.Command.Process.Pid))).To(MatchRegexp(`NSpid:.*\t1\n`))
	m.Eventually(session.Signal(syscall.SIGHUP)).Should(gbytes.Say("hup"))
	m.Eventually(session.Terminate()).Should(gexec.Exit(7))
}

func TestAnAgentThatIgnoresSIGTERMIsKilled(t *testing.T) {
	m := newMachine(t)
	session := m.start("--grace", "1s", "--", "sh", "-c", `trap '' TERM; echo up; while :; do sleep 0.05; done`)
	m.Eventually(session).Should(gbytes.Say("up"))
	m.Eventually(session.Terminate()).Should(gexec.Exit(137))
}

func TestWithNoCommandItServesAndKeepsItsFileToItself(t *testing.T) {
	m := newMachine(t)
	session := m.start("--admin", "127.0.0.1:0")
	m.Eventually(session).Should(gbytes.Say(`127\.0\.0\.1:\d+\n`))
	m.Eventually(session.Err).Should(gbytes.Say("local/agent/\n"))
	_, admin, _ := strings.Cut(strings.TrimSpace(string(session.Err.Contents())), " is at ")
	for token, status := range map[string]int{"": http.StatusUnauthorized, "me": http.StatusOK} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, admin+"list", http.NoBody)
		request.Header.Set("Agentdrain-Token", token)
		m.Expect(http.DefaultClient.Do(request)).To(HaveHTTPStatus(status)) //nolint:bodyclose // The test ends.
	}
	m.Eventually(m.start().Err).Should(gbytes.Say("another process is using it"))
	m.Eventually(session.Terminate()).Should(gexec.Exit(0))
}

func TestBadInputNamesItsCause(t *testing.T) {
	m := newMachine(t)
	notes := filepath.Join(t.TempDir(), "notes.txt")
	m.Expect(os.WriteFile(notes, []byte("these are my notes"), 0o600)).To(Succeed())
	for cause, args := range map[string][]string{
		"not a database": {"--db", notes}, "not a loopback address": {"--listen", ":0"},
		"--resume must be": {"--resume", "yes"}, "executable file not found": {"--", "no-such-agent"},
	} {
		session := m.start(args...)
		m.Eventually(session).Should(gexec.Exit(1))
		m.Expect(session.Err).To(gbytes.Say(cause))
	}
	m.Expect(os.ReadFile(notes)).To(BeEquivalentTo("these are my notes")) //nolint:gosec // The test's own file.
}
