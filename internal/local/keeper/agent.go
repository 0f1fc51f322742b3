//go:build unix

package keeper

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// Agent is agentdrain-local's handle on a keeper and its agent.
type Agent struct {
	keeper int
	orders *os.File
	family family
	log    *slog.Logger
}

// Start runs a command under a keeper, with one more entry in its environment. If the agent
// exits after a SIGTERM, what it leaves behind gets SIGTERM too, and the cleanup time.
func (l *Lock) Start(command []string, environment string, cleanup time.Duration, log *slog.Logger) (*Agent, error) {
	self, err := os.Executable()
	if err != nil {
		// Linux needs /proc for that.
		self = os.Args[0]
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	var args []string
	// A duplicate survives exec. ExtraFiles would replace any descriptors 3 and 4 that are meant for the agent.
	for _, file := range []*os.File{reader, l.file} {
		fd, err := syscall.Dup(int(file.Fd()))
		if err != nil {
			_ = writer.Close()
			return nil, err
		}
		defer syscall.Close(fd)
		args = append(args, strconv.Itoa(fd))
	}
	keeper := exec.CommandContext(context.Background(), self, append(append(args, cleanup.String()), command...)...) //nolint:gosec // This program.
	keeper.Args[0] = processName
	keeper.Stdin, keeper.Stdout, keeper.Stderr = os.Stdin, os.Stdout, os.Stderr
	keeper.Env = append(os.Environ(), environment, l.mark)
	keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := keeper.Start(); err != nil {
		_ = writer.Close()
		return nil, err
	}
	pid := keeper.Process.Pid
	return &Agent{keeper: pid, orders: writer, family: family{keeper: pid, mark: l.mark}, log: log}, nil
}

// Signal sends a signal to the agent. SIGKILL ends its descendants too.
func (a *Agent) Signal(s syscall.Signal) {
	// If this fails the keeper has exited, which Reap reports.
	_, _ = a.orders.Write([]byte{byte(s)}) //nolint:gosec // Signals have small numbers.
}

// Suspend stops the agent and its descendants.
func (a *Agent) Suspend() { a.family.freeze() }

// Resume undoes Suspend.
func (a *Agent) Resume() { a.family.signal(syscall.SIGCONT) }

// Reap collects every child that has exited, as PID 1 must. It reports whether the agent and
// its descendants are gone, and if so the agent's exit status.
func (a *Agent) Reap() (status int, exited bool) {
	state, exited, _ := reap(a.keeper, 0)
	if !exited {
		return 0, false
	}
	_ = a.orders.Close()
	if state.Signaled() {
		// Someone killed the keeper, so its work is left to do.
		warnOfSurvivors(a.log, a.family.kill())
	}
	return exitStatus(state), true
}

// reap collects every child that has changed state, and returns the news of one of them.
func reap(child, options int) (state syscall.WaitStatus, changed, childless bool) {
	for {
		var next syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &next, syscall.WNOHANG|options, nil)
		if pid <= 0 {
			return state, changed, errors.Is(err, syscall.ECHILD)
		}
		if pid == child {
			state, changed = next, true
		}
	}
}

func exitStatus(state syscall.WaitStatus) int {
	if state.Signaled() {
		return 128 + int(state.Signal())
	}
	return state.ExitStatus()
}
