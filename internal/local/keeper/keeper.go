//go:build unix

package keeper

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

// processName differs from the program's, so that "pkill -9 agentdrain-local" spares the keeper.
const processName = "agent-keeper"

// Called reports whether this process was started as a keeper, and so should call Main.
func Called() bool { return os.Args[0] == processName && len(os.Args) > 4 }

type keeper struct {
	parent, agent int
	family        family
	// orders yields the signals for the agent. After agentdrain-local's death it yields SIGKILL.
	orders   <-chan syscall.Signal
	children chan os.Signal
}

// Main is the keeper's whole life. It returns the agent's exit status.
func Main(log *slog.Logger) (status int, err error) {
	orders, ordersErr := strconv.Atoi(os.Args[1])
	lock, lockErr := strconv.Atoi(os.Args[2])
	cleanup, cleanupErr := time.ParseDuration(os.Args[3])
	if err := errors.Join(ordersErr, lockErr, cleanupErr); err != nil {
		return 0, fmt.Errorf("reading the keeper's arguments: %w", err)
	}
	syscall.CloseOnExec(orders)
	syscall.CloseOnExec(lock)
	// The keeper must outlast signals that are sent to every process. They are caught and
	// dropped, because the agent would inherit an ignored one.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	k := &keeper{
		parent: os.Getppid(),
		family: family{keeper: os.Getpid(), mark: markVariable + "=" + os.Getenv(markVariable)},
		orders: readOrders(os.NewFile(uintptr(orders), "orders")), children: make(chan os.Signal, 1),
	}
	signal.Notify(k.children, syscall.SIGCHLD)

	// The signal for a parent's death goes by the thread that started the child.
	runtime.LockOSThread()
	agent := exec.CommandContext(context.Background(), os.Args[4], os.Args[5:]...) //nolint:gosec // The user's own command.
	agent.Stdin, agent.Stdout, agent.Stderr = os.Stdin, os.Stdout, os.Stderr
	agent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	becomeKeeper(agent.SysProcAttr)
	if err := agent.Start(); err != nil {
		return 0, err
	}
	k.agent = agent.Process.Pid
	k.family.group = k.agent
	status, terminated := k.relay()
	if terminated {
		k.terminateTheRest(cleanup)
	}
	warnOfSurvivors(log, k.killTheRest())
	return status, nil
}

func readOrders(pipe *os.File) <-chan syscall.Signal {
	orders := make(chan syscall.Signal)
	go func() {
		for order := make([]byte, 1); ; {
			if _, err := pipe.Read(order); err != nil {
				orders <- syscall.SIGKILL
				return
			}
			orders <- syscall.Signal(order[0])
		}
	}()
	return orders
}

// relay passes signals on until the agent exits, and reports whether it was asked to, by SIGTERM.
func (k *keeper) relay() (status int, terminated bool) {
	for {
		select {
		case order := <-k.orders:
			switch order {
			case syscall.SIGKILL:
				terminated = false
				k.family.kill()
			case syscall.SIGWINCH:
				// A terminal tells the whole group, and the agent may be only a wrapper.
				_ = syscall.Kill(-k.agent, order)
			default:
				terminated = terminated || order == syscall.SIGTERM
				_ = syscall.Kill(k.agent, order)
			}
		case <-k.children:
		}
		switch state, changed, _ := reap(k.agent, syscall.WUNTRACED); {
		case changed && (state.Exited() || state.Signaled()):
			return exitStatus(state), terminated
		case changed && state.StopSignal() == syscall.SIGTSTP:
			// A line editor reads Ctrl-Z as a key, and stops itself. The shell must see the job stop.
			_ = syscall.Kill(k.parent, syscall.SIGTSTP)
		}
	}
}

// terminateTheRest lets the real agent clean up when the command was a wrapper, such as a shell
// script, that died of SIGTERM without passing it on. The drain is over, so no run can fail of it.
func (k *keeper) terminateTheRest(cleanup time.Duration) {
	k.family.signal(syscall.SIGTERM)
	for deadline := time.After(cleanup); len(k.family.members()) > 0; {
		select {
		case <-deadline:
			return
		case order := <-k.orders:
			if order == syscall.SIGKILL {
				return
			}
		case <-k.children:
		case <-time.After(10 * pollInterval):
		}
		reap(0, 0)
	}
}

// killTheRest returns the processes that it may not kill.
func (k *keeper) killTheRest() (survivors []int) {
	// A process that forks and exits can slip through a listing. On Linux its child becomes the
	// keeper's, so having no child is the proof that none did.
	for range maxListings {
		survivors = k.family.kill()
		if _, _, childless := reap(0, 0); childless || len(survivors) > 0 {
			break
		}
		time.Sleep(pollInterval)
	}
	return survivors
}
