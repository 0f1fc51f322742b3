//go:build unix

package local

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

// Signals is where the signals that Supervise handles arrive. Call it before Start, so that an
// early SIGTERM is not lost: PID 1 gets none that it has no handler for.
func Signals() <-chan os.Signal {
	signals := make(chan os.Signal, 32)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH, syscall.SIGCHLD)
	return signals
}

func stops(s os.Signal) bool { return s == syscall.SIGTERM || s == syscall.SIGINT }

// Serve is Supervise for an agent that someone else starts.
func (p *Pod) Serve(signals <-chan os.Signal) {
	for s := range signals {
		if stops(s) || s == syscall.SIGHUP {
			break
		}
	}
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGINT)
	defer cancel()
	p.Drain(ctx)
	// An agent that is stopping too has yet to hear that the drain is over.
	p.sidecar.AwaitDetached(ctx)
}

// Supervise runs the agent as an init process would, and returns its exit status. A signal to
// stop reaches it after the drain, and any other at once. Orphans are reaped.
func (p *Pod) Supervise(command []string, signals <-chan os.Signal) (status int, err error) {
	// The signal for a parent's death goes by the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	agent := exec.CommandContext(context.Background(), command[0], command[1:]...) //nolint:gosec // The user's own command.
	agent.Stdin, agent.Stdout, agent.Stderr = os.Stdin, os.Stdout, os.Stderr
	agent.Env = append(os.Environ(), "AGENTDRAIN_ADDRESS="+p.Address)
	agent.SysProcAttr = diesWithParent()
	if err := agent.Start(); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var (
		drained  = make(chan os.Signal, 1)
		deadline <-chan time.Time
	)
	for {
		var forward os.Signal
		select {
		case forward = <-drained:
		case <-deadline:
			forward = syscall.SIGKILL
		case s := <-signals:
			switch {
			case s == syscall.SIGCHLD:
			case !stops(s):
				forward = s
			case deadline == nil:
				deadline = time.After(p.options.Grace)
				go func() {
					p.Drain(ctx)
					drained <- syscall.SIGTERM
				}()
			case s == syscall.SIGINT:
				forward = syscall.SIGKILL
			}
		}
		if status, exited := reap(agent.Process.Pid); exited {
			return status, nil
		}
		if forward != nil {
			_ = agent.Process.Signal(forward)
		}
	}
}

// reap collects every child that has exited, and reports whether the agent is among them.
func reap(agent int) (status int, exited bool) {
	for {
		var state syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &state, syscall.WNOHANG, nil)
		if pid <= 0 {
			return status, exited
		}
		if pid == agent {
			if status, exited = state.ExitStatus(), true; state.Signaled() {
				status = 128 + int(state.Signal())
			}
		}
	}
}
