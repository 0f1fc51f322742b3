package keeper

import (
	"errors"
	"os"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// becomeKeeper makes this process the parent of every orphan that descends from it, and has the
// agent die with it. Neither needs a privilege.
func becomeKeeper(agent *syscall.SysProcAttr) {
	// A sandbox may refuse. Orphans are then found by their session or their mark.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0)
	agent.Pdeathsig = syscall.SIGKILL
}

func processTable() (table []process, err error) {
	if self, err := procfs.Self(); err != nil || self.PID != os.Getpid() {
		return nil, errors.New("/proc is missing, or belongs to another PID namespace")
	}
	all, err := procfs.AllProcs()
	for _, p := range all {
		// An error means that the process has just gone.
		if stat, err := p.Stat(); err == nil {
			// A process whose main thread has exited shows as a zombie while its other threads work on.
			dead := stat.State == "Z" && stat.NumThreads <= 1
			table = append(table, process{pid: p.PID, parent: stat.PPID, session: stat.Session, dead: dead})
		}
	}
	return table, err
}

// environmentOf is empty for another user's process.
func environmentOf(pid int) []string {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return nil
	}
	environment, _ := p.Environ()
	return environment
}
