//go:build unix

package keeper

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
)

// On macOS, and after a keeper's death, an orphan's parent is process 1.
func TestAFamilyIsFoundWithNoSubreaper(t *testing.T) {
	const (
		// No real process has such an ID.
		keeper = 1<<30 + iota
		agent
		toolInNewSession
		orphanInSession
		markedDaemon
		daemonsChild
		zombie
		stranger
	)
	table := []process{
		{pid: daemonsChild, parent: markedDaemon, session: daemonsChild},
		{pid: 1, session: 1},
		{pid: os.Getpid(), parent: 1, session: stranger},
		{pid: stranger, parent: os.Getpid(), session: stranger},
		{pid: keeper, parent: os.Getpid(), session: keeper},
		{pid: agent, parent: keeper, session: keeper},
		{pid: toolInNewSession, parent: agent, session: toolInNewSession},
		{pid: zombie, parent: agent, session: keeper, dead: true},
		{pid: orphanInSession, parent: 1, session: keeper},
		{pid: markedDaemon, parent: 1, session: markedDaemon},
	}
	marked := func(pid int) bool { return pid == markedDaemon || pid == os.Getpid() }
	g := NewWithT(t)
	g.Expect(family{keeper: keeper}.membersOf(table, marked)).To(Equal([]int{agent, toolInNewSession, orphanInSession, markedDaemon, daemonsChild}))
	g.Expect(family{}.membersOf(table, marked)).To(Equal([]int{markedDaemon, daemonsChild}))
}
