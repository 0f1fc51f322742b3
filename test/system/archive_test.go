package system_test

import (
	"bytes"
	"context"
	"net/http"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/ledger/store/archive"
	"github.com/agentdrain/agentdrain/internal/ledger/store/sqlite"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/testbed"
)

type opener = func() (store.Database, error)

func sqliteIn(dir string) opener {
	return func() (store.Database, error) { return sqlite.Open(filepath.Join(dir, "ledger.db")) }
}

// beside connects to a store as a command in the ledger's pod does.
func (w *world) beside(open opener) archive.Database {
	database, err := open()
	w.Expect(err).NotTo(HaveOccurred())
	w.t.Cleanup(func() { _ = database.Close() })
	return database.(archive.Database)
}

func (w *world) restartOn(open opener) {
	w.ledger.Stop()
	w.ledger.Open = open
	w.ledger.Start()
}

func TestARestoreUnderALivePodTrustsNothingFromAfterTheBackup(t *testing.T) {
	for name, empty := range map[string]func(*testing.T) opener{
		"SQLite":   func(t *testing.T) opener { return sqliteIn(t.TempDir()) },
		"Postgres": func(t *testing.T) opener { return testbed.StartPostgres(t).Opener(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			target, w := empty(t), worldOn(t, testbed.StartLedger(t, testbed.LedgerOptions{}))
			p := w.pod()
			stale := p.start("r")
			w.emit(stale, "kept")
			w.Expect(stale.checkpoint("backed up")).To(Succeed())
			var file bytes.Buffer
			w.Expect(archive.Backup(w.ctx, w.beside(w.ledger.Open), &file)).To(Equal(1))
			w.emit(stale, "lost")
			w.Expect(stale.checkpoint("lost")).To(Succeed())
			events := p.follow("")
			w.expectEvent(events, agentdrain.Data, "kept")
			lost := w.expectEvent(events, agentdrain.Data, "lost")

			// The pod hears nothing of the empty store, and so still takes itself for the owner.
			p.Uplink.Freeze()
			w.restartOn(target)
			w.View()
			w.Expect(archive.Restore(w.ctx, &file, w.beside(target))).Error().NotTo(HaveOccurred())
			w.Eventually(func() answer { return w.admin(http.MethodGet, "show?run=r", "") }).
				Should(ok(`"state":"Held","cause":"Restored"`))
			w.View()
			late := async(func() error { return stale.checkpoint("stale") })
			p.Uplink.Thaw()
			w.Eventually(late).Should(Receive(HaveOccurred()))

			w.Expect(w.admin(http.MethodPost, "retry?all&cause=Restored", "")).To(ok("1"))
			resumed := p.next()
			w.Expect(p.post("/v1/runs/r/checkpoint?epoch=2&seq=9", "a lost epoch")).To(refusal(http.StatusConflict, "fenced"))
			w.Expect(p.raw(http.MethodGet, "/v1/runs/r/state", nil)).To(ok("backed up"))
			w.emit(resumed, "new")
			w.Expect(resumed.checkpoint("resumed")).To(Succeed())
			w.Expect(p.raw(http.MethodGet, "/v1/runs/r/events?after="+lost.Cursor, nil)).To(refusal(http.StatusBadRequest, "not a cursor"))
			events = p.follow("")
			w.expectEvent(events, agentdrain.Data, "kept")
			w.expectEvent(events, agentdrain.Reset, "")
			w.expectEvent(events, agentdrain.Data, "new")
		})
	}
}

func TestAMoveUnderLoadLeavesNoAcknowledgedWriteBehind(t *testing.T) {
	t.Parallel()
	target, w := testbed.StartPostgres(t).Opener(t), worldOn(t, testbed.StartLedger(t, testbed.LedgerOptions{}))
	p := w.pod()
	turn := p.start("r")
	var acknowledged atomic.Int64
	working, finish := context.WithCancel(w.ctx)
	defer finish()
	done := async(func() error {
		for working.Err() == nil {
			if err := turn.checkpoint(strconv.FormatInt(acknowledged.Load()+1, 10)); err != nil {
				return err
			}
			acknowledged.Add(1)
		}
		return nil
	})
	w.Eventually(acknowledged.Load).Should(BeNumerically(">", 10))
	w.Expect(archive.Move(w.ctx, w.beside(w.ledger.Open).(*sqlite.Database), w.beside(target))).To(Equal(1))
	w.Eventually(w.ledger.Server.Active).Should(BeFalse())
	w.restartOn(target)
	w.Eventually(acknowledged.Load).Should(BeNumerically(">", acknowledged.Load()+10))
	finish()
	w.Eventually(done).Should(Receive(Succeed()))
	w.Expect(p.info("r")).To(And(
		HaveField("Epoch", BeEquivalentTo(1)), HaveField("Checkpoints", BeEquivalentTo(acknowledged.Load()))))
}
