package chaos_test

import (
	"context"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/agentdrain/agentdrain/test/testbed"
)

const restartDelay = 100 * time.Millisecond

// process is a container: it starts again after each exit, until it is stopped.
type process struct {
	stop context.CancelFunc
	// fronts are fixed addresses for its ports.
	fronts []*testbed.Relay

	mu      sync.Mutex
	running *os.Process
}

func (w *world) start(role, name string, ports int, env ...string) *process {
	ctx, stop := context.WithCancel(w.t.Context())
	p := &process{stop: stop}
	for range ports {
		p.fronts = append(p.fronts, testbed.NewRelay(w.t, ""))
	}
	w.background.Go(func() {
		for ; ctx.Err() == nil; sleep(ctx, restartDelay) {
			command := exec.CommandContext(ctx, w.program) //nolint:gosec // Built by this suite.
			command.Env = append([]string{"ROLE=" + role, "NAME=" + name + "/" + role, "POD=" + name}, env...)
			command.Stdin, command.Stdout, command.Stderr = w.lifeline, w.reports, w.log
			err := p.run(ctx, command)
			if killed := command.ProcessState != nil && !command.ProcessState.Exited(); err != nil && !killed && ctx.Err() == nil {
				w.t.Errorf("%s/%s failed by itself: %v", name, role, err)
			}
		}
	})
	return p
}

// run keeps each port until no relay leads there, so that none leads to whoever gets it next.
func (p *process) run(ctx context.Context, command *exec.Cmd) error {
	for _, front := range p.fronts {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer listener.Close()
		file, err := listener.(*net.TCPListener).File()
		if err != nil {
			return err
		}
		defer file.Close()
		command.ExtraFiles = append(command.ExtraFiles, file)
		front.Point(listener.Addr().String())
		defer front.Point("")
	}
	if err := command.Start(); err != nil {
		return err
	}
	p.set(command.Process)
	defer p.set(nil)
	return command.Wait()
}

func (p *process) set(running *os.Process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = running
}

// signal reports whether there was a process to take it.
func (p *process) signal(signal syscall.Signal) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.running != nil && p.running.Signal(signal) == nil
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
