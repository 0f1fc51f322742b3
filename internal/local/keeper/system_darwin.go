package keeper

import (
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// zombie is SZOMB in <sys/proc.h>.
const zombie = 5

// becomeKeeper can do nothing: macOS gives every orphan to launchd. They are found by their session or their mark.
func becomeKeeper(*syscall.SysProcAttr) {}

func processTable() (table []process, err error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range all {
		// Process 0 is the kernel, which is its own parent.
		if pid := int(all[i].Proc.P_pid); pid != 0 {
			session, _ := unix.Getsid(pid)
			table = append(table, process{pid: pid, parent: int(all[i].Eproc.Ppid), session: session, dead: all[i].Proc.P_stat == zombie})
		}
	}
	return table, err
}

// environmentOf also has the process's arguments. It is empty for another user's process.
func environmentOf(pid int) []string {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return strings.Split(string(block), "\x00")
}
