//go:build unix

package local

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agentdrain/agentdrain/internal/local/keeper"
)

// Signals is where the signals that Supervise handles arrive. Call it before Start, so that an
// early SIGTERM is not lost: PID 1 gets none that it has no handler for.
func Signals() chan os.Signal {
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

// Supervise runs the agent as an init process would, and returns its exit status once its
// subprocesses are gone too. A signal to stop reaches it after the drain, and any other at once.
func (p *Pod) Supervise(command []string, signals chan os.Signal) (status int, err error) {
	signal.Notify(signals, syscall.SIGTSTP, syscall.SIGCONT)
	agent, err := p.agentLock.Start(command, "AGENTDRAIN_ADDRESS="+p.Address, p.cleanup(), p.options.Log)
	if err != nil {
		return 0, err
	}
	s := &supervisor{pod: p, agent: agent}
	defer s.endDrain()
	for received := range signals {
		if status, exited := agent.Reap(); exited {
			return status, nil
		}
		s.handle(received.(syscall.Signal))
	}
	return 0, nil
}

type supervisor struct {
	pod       *Pod
	agent     *keeper.Agent
	suspended bool
	// These are nil until a stop begins.
	cancelDrain context.CancelFunc
	drained     chan struct{}
}

func (s *supervisor) handle(received syscall.Signal) {
	switch {
	case received == syscall.SIGCHLD:
	case received == syscall.SIGTSTP:
		s.suspend()
	case received == syscall.SIGCONT:
		s.resume()
	case !stops(received):
		s.agent.Signal(received)
	case s.drained == nil:
		s.beginStop()
	case received == syscall.SIGINT:
		// The runs are fenced first, so that the kill does not count as their crash.
		s.endDrain()
		s.agent.Signal(syscall.SIGKILL)
	}
}

func (s *supervisor) beginStop() {
	ctx, cancel := context.WithCancel(context.Background())
	s.cancelDrain, s.drained = cancel, make(chan struct{})
	time.AfterFunc(s.pod.options.Grace, func() { s.agent.Signal(syscall.SIGKILL) })
	go func() {
		defer close(s.drained)
		s.pod.Drain(ctx)
		if ctx.Err() == nil {
			s.agent.Signal(syscall.SIGTERM)
		}
	}()
}

// endDrain cuts short a drain, if one has begun.
func (s *supervisor) endDrain() {
	if s.drained != nil {
		s.cancelDrain()
		<-s.drained
	}
}

// suspend does for Ctrl-Z what the terminal would do if the agent were in its foreground.
func (s *supervisor) suspend() {
	// A shell gives each job a process group. Without a shell, nothing would resume this one.
	session, _ := unix.Getsid(0)
	if group, _ := unix.Getpgid(0); group == session || os.Getpid() == 1 {
		s.agent.Resume()
		return
	}
	s.suspended = true
	s.agent.Suspend()
	// Go cannot give SIGTSTP its default action back.
	_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
}

func (s *supervisor) resume() {
	if s.suspended {
		s.suspended = false
		s.agent.Resume()
	}
}
