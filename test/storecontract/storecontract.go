// Package storecontract is the contract that every store.Database must keep.
package storecontract

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega" //nolint:revive,staticcheck // A suite of tests.

	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

// Opener connects to the same database each time that it is called.
type Opener func() (store.Database, error)

// Run checks a kind of database. create makes an empty one that lasts for a test.
func Run(t *testing.T, create func(*testing.T) Opener) {
	for name, check := range map[string]func(*subject){
		"what is committed is loaded":            loadsWhatWasCommitted,
		"a stale epoch fails the whole batch":    refusesAStaleEpoch,
		"many checkpoints commit or fail as one": commitsManyAsOne,
		"many places are looked in at once":      findsManyAtOnce,
		"a deposed ledger can write nothing":     refusesAStaleTerm,
		"a second writer waits for the first":    admitsOneWriter,
		"a newer schema is refused":              refusesANewerSchema,
		"a growing state stores only its growth": storesOnlyWhatChanged,
		"large parts share no chunks":            keepsLargePartsApart,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &subject{WithT: NewWithT(t), t: t, open: create(t)}
			s.begin()
			check(s)
		})
	}
}

type subject struct {
	*WithT
	*store.Term
	t        *testing.T
	open     Opener
	database store.Database
}

var (
	key  = store.Key{Workload: 7, Run: "r'; --\U0001F600"}
	meta = state.Meta{Ref: run.Ref{Namespace: "n", Name: "w"}, NamespaceUID: "u"}
	noon = time.Date(2027, time.January, 1, 12, 0, 0, 0, time.UTC)
)

func unrationed(int64) error { return nil }

func (s *subject) connect() store.Database {
	database, err := s.open()
	s.Expect(err).NotTo(HaveOccurred())
	s.t.Cleanup(func() { _ = database.Close() })
	return database
}

func (s *subject) begin() {
	s.database = s.connect()
	term, err := store.Begin(s.t.Context(), s.database, store.Candidate{})
	s.Expect(err).NotTo(HaveOccurred())
	s.t.Cleanup(func() { _ = term.End() })
	s.Term = term
}

// relock ends the term, and takes the writer's lock with none.
func (s *subject) relock() store.Writer {
	s.Expect(s.End()).To(Succeed())
	writer, err := s.database.Lock(s.t.Context(), store.Candidate{})
	s.Expect(err).NotTo(HaveOccurred())
	return writer
}

func (s *subject) write(fill func(*store.Batch)) error {
	var batch store.Batch
	fill(&batch)
	return s.Commit(s.t.Context(), &batch)
}

func (s *subject) save(r state.Run, was *state.Stored, checkpoint string) error {
	return s.write(func(b *store.Batch) {
		b.Put(store.Key{Workload: key.Workload, Run: r.ID}, run.PartState, store.Pack([]byte(checkpoint)))
		b.Save(key.Workload, &meta, state.Changes{Meta: true, Runs: []state.Change{{Run: &r, Was: was}}})
	})
}

func (s *subject) state() []byte {
	state, err := s.Read(s.t.Context(), key, run.PartState, unrationed)
	s.Expect(err).NotTo(HaveOccurred())
	return slices.Concat(state...)
}

func loadsWhatWasCommitted(s *subject) {
	live := state.Run{ID: key.Run, State: run.Pending, Created: noon, Since: noon}
	ended := state.Run{ID: "ended", State: run.Failed, Created: noon, Since: noon}
	kept, gone := &state.Pod{UID: "kept", Phase: run.Accepting}, &state.Pod{UID: "gone"}
	var records []run.DrainRecord
	for seq := range int64(run.MaxRecords + 5) {
		records = append(records, run.DrainRecord{Seq: seq + 1})
	}
	s.Expect(s.save(live, nil, "\x00\xff")).To(Succeed())
	s.Expect(s.save(ended, nil, "")).To(Succeed())
	s.Expect(s.write(func(b *store.Batch) {
		b.Save(key.Workload, &meta, state.Changes{Pods: []*state.Pod{kept, gone}, GonePods: []*state.Pod{gone}, Records: records})
	})).To(Succeed())

	s.Expect(s.End()).To(Succeed())
	s.begin()
	s.Expect(s.Load(s.t.Context())).To(Equal(map[store.WorkloadID]*state.Image{key.Workload: {
		Meta: meta, Pods: []*state.Pod{kept}, Live: []*state.Run{&live}, Ended: map[run.State]int{run.Failed: 1}, Records: records[5:],
		LastMoment: noon,
	}}))
	s.Expect(s.Run(s.t.Context(), store.Key{Workload: key.Workload, Run: "ended"})).To(Equal(&ended))
	s.Expect(s.Run(s.t.Context(), store.Key{Workload: key.Workload + 1, Run: "ended"})).To(BeNil())
	s.Expect(s.state()).To(BeEquivalentTo("\x00\xff"))
	s.Expect(s.Read(s.t.Context(), key, run.PartResult, unrationed)).Error().To(MatchError(store.ErrNoPayload))
}

func refusesAStaleEpoch(s *subject) {
	r := state.Run{ID: key.Run, State: run.Running, Epoch: 2}
	s.Expect(s.save(r, nil, "owner")).To(Succeed())
	r.Epoch = 1
	s.Expect(s.save(r, &state.Stored{Epoch: 1, State: run.Running}, "zombie")).NotTo(Succeed())
	s.Expect(s.save(r, &state.Stored{Epoch: 1, State: run.Pending}, "zombie")).NotTo(Succeed())
	s.Expect(s.state()).To(BeEquivalentTo("owner"))
}

func commitsManyAsOne(s *subject) {
	ids := []string{"a", key.Run, `{"b",\`, key.Run}
	for _, id := range ids[:3] {
		s.Expect(s.save(state.Run{ID: id, State: run.Running, Epoch: 2}, nil, "")).To(Succeed())
	}
	checkpoint := func(lastEpoch, count int64) error {
		return s.write(func(b *store.Batch) {
			var changes state.Changes
			for n, id := range ids {
				b.Put(store.Key{Workload: key.Workload, Run: id}, run.PartState, store.Pack(fmt.Append(nil, count, n)))
			}
			for n, was := range []int64{2, 2, lastEpoch} {
				changes.Runs = append(changes.Runs, state.Change{
					Run: &state.Run{ID: ids[n], State: run.Running, Epoch: 2, Checkpoints: count}, Was: &state.Stored{Epoch: was, State: run.Running},
				})
			}
			b.Save(key.Workload, &meta, changes)
		})
	}
	s.Expect(checkpoint(2, 1)).To(Succeed())
	s.Expect(checkpoint(1, 2)).NotTo(Succeed())
	s.Expect(s.state()).To(BeEquivalentTo("1 3"))
	for _, id := range ids {
		s.Expect(s.Run(s.t.Context(), store.Key{Workload: key.Workload, Run: id})).To(HaveField("Checkpoints", int64(1)))
	}
}

func findsManyAtOnce(s *subject) {
	stored := state.Run{ID: key.Run, State: run.Failed, Created: noon, Since: noon}
	s.Expect(s.save(stored, nil, "")).To(Succeed())
	stranger := store.Key{Workload: key.Workload + 1, Run: key.Run}
	places := slices.Repeat([]store.Place{
		{Key: key}, {Key: stranger}, {Key: key, Part: run.PartState}, {Key: key, Part: run.PartResult}, {Key: stranger, Part: run.PartState},
	}, 400)
	found, err := s.Find(s.t.Context(), places)
	s.Expect(found, err).To(HaveLen(len(places)))
	for answers := range slices.Chunk(found, 5) {
		s.Expect(answers[0].Run()).To(Equal(&stored))
		s.Expect(answers[1].Run()).To(BeNil())
		s.Expect([]bool{answers[2] != nil, answers[3] != nil, answers[4] != nil}).To(HaveExactElements(true, false, false))
	}
}

func refusesAStaleTerm(s *subject) {
	s.Expect(s.save(state.Run{ID: key.Run}, nil, "before")).To(Succeed())
	writer := s.relock()
	defer writer.Close()
	var err error
	s.Term, err = store.Begin(s.t.Context(), alreadyLocked{s.database, writer}, store.Candidate{})
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(store.Begin(s.t.Context(), alreadyLocked{s.database, writer}, store.Candidate{})).NotTo(BeNil())
	s.Expect(s.save(state.Run{ID: key.Run}, &state.Stored{}, "after")).NotTo(Succeed())
	s.Expect(s.state()).To(BeEquivalentTo("before"))
}

// alreadyLocked is a lock that has failed to keep a second writer out.
type alreadyLocked struct {
	store.Database
	writer store.Writer
}

func (d alreadyLocked) Lock(context.Context, store.Candidate) (store.Writer, error) {
	return d.writer, nil
}

func admitsOneWriter(s *subject) {
	standby, began := s.connect(), make(chan error, 1)
	go func() {
		term, err := store.Begin(s.t.Context(), standby, store.Candidate{})
		if err == nil {
			err = term.End()
		}
		began <- err
	}()
	s.Consistently(began, 300*time.Millisecond).ShouldNot(Receive())
	s.Expect(s.End()).To(Succeed())
	s.Eventually(began, time.Minute).Should(Receive(Succeed()))
}

func refusesANewerSchema(s *subject) {
	writer := s.relock()
	s.Expect(writer.Commit(s.t.Context(), []store.Statement{
		{SQL: `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`},
	})).To(Succeed())
	s.Expect(writer.Close()).To(Succeed())
	s.Expect(store.Begin(s.t.Context(), s.connect(), store.Candidate{})).Error().
		To(And(MatchError(store.ErrNewerSchema), MatchError(ContainSubstring("version 9999"))))
}
