//go:build unix

package keeper

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"time"
)

// maxListings bounds a search for processes that keep appearing, or that the system does not show.
const maxListings = 200

// process is a row of the system's process table.
type process struct {
	pid, parent, session int
	// dead is true of a zombie, which does no more work.
	dead bool
}

// family is an agent and its descendants: the processes that are in the keeper's session or have
// the mark, and all that descend from those or from the keeper.
type family struct {
	// keeper is zero for the family of an earlier start, since its ID may have been used again.
	keeper int
	mark   string
	// group is the agent's process group, which has to do where there is no process table.
	group int
}

// members lists the living, parents before their children.
func (f family) members() []int {
	table, err := processTable()
	if err != nil {
		if f.group != 0 && syscall.Kill(-f.group, 0) == nil {
			return []int{-f.group}
		}
		return nil
	}
	return f.membersOf(table, func(pid int) bool { return slices.Contains(environmentOf(pid), f.mark) })
}

func (f family) membersOf(table []process, marked func(pid int) bool) (members []int) {
	listed, children := map[int]bool{}, map[int][]process{}
	for _, p := range table {
		listed[p.pid] = true
		children[p.parent] = append(children[p.parent], p)
	}
	var visit func(p process, belongs bool)
	visit = func(p process, belongs bool) {
		// The keeper leads its session. This process may have inherited a mark, but is no member.
		belongs = belongs || f.keeper != 0 && p.session == f.keeper || p.pid != os.Getpid() && marked(p.pid)
		if belongs && !p.dead && p.pid != f.keeper && p.pid != os.Getpid() {
			members = append(members, p.pid)
		}
		for _, child := range children[p.pid] {
			visit(child, belongs)
		}
	}
	for _, p := range table {
		if !listed[p.parent] {
			visit(p, false)
		}
	}
	return members
}

func (f family) signal(s syscall.Signal) {
	for _, pid := range f.members() {
		_ = syscall.Kill(pid, s)
	}
}

// freeze stops every member, also one that is born meanwhile, and returns them.
func (f family) freeze() (members []int) {
	stopped := map[int]bool{}
	for range maxListings {
		before := len(stopped)
		members = f.members()
		for _, pid := range members {
			stopped[pid] = true
			_ = syscall.Kill(pid, syscall.SIGSTOP)
		}
		if len(stopped) == before {
			break
		}
	}
	return members
}

// kill returns when every member is dead, but for those that it may not signal, which it returns.
// All are stopped first. Otherwise a worker could see its tool die, and fail its run for that.
func (f family) kill() (survivors []int) {
	for ; ; time.Sleep(pollInterval) {
		members := f.freeze()
		survivors = nil
		for _, pid := range members {
			if errors.Is(syscall.Kill(pid, syscall.SIGKILL), syscall.EPERM) {
				survivors = append(survivors, pid)
			}
		}
		// A whole group is not waited for, because its zombies cannot be told from the living.
		if len(survivors) == len(members) || members[0] < 0 {
			return survivors
		}
	}
}
