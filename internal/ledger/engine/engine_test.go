package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/ledger/engine"
	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/run"
)

func TestNobodyHearsOfAWriteBeforeItsCommit(t *testing.T) {
	f := newFixture(t)
	s, _ := f.connect()
	commit := f.holdNextCommit(func() { s.offer(submission("r", "input")) })
	f.Consistently(s.items).ShouldNot(Receive())
	commit <- nil

	assignment := f.next(s).GetAssignment()
	f.Expect(assignment).To(And(HaveField("Run", "r"), HaveField("Input", BeEquivalentTo("input"))), "the assignment goes before the reply")
	f.Expect(f.next(s).GetReply().GetCreated()).To(BeTrue())
}

func TestAFailedCommitEndsTheTermAndLeavesNothingBehind(t *testing.T) {
	f := newFixture(t)
	s, _ := f.connect()
	refused, errDiskFull := make(chan error, 1), errors.New("the disk is full")
	f.holdNextCommit(func() {
		go func() {
			_, err := f.submit("r", "input")
			refused <- err
		}()
	}) <- errDiskFull
	f.Eventually(refused).Should(Receive(MatchError(engine.ErrUnavailable)))
	f.Eventually(s.ended).Should(Receive(MatchError(engine.ErrUnavailable)))
	f.Expect(f.stop()).To(MatchError(errDiskFull))

	f.beginTerm()
	f.Expect(f.submit("r", "another input")).To(HaveField("Created", true))
}

func TestCallsInOneTransactionSeeEachOthersWrites(t *testing.T) {
	f := newFixture(t)
	s, _ := f.connect()
	s.up <- &ledgerpb.Up{Calls: []*ledgerpb.Call{submission("r", "one"), submission("r", "one"), submission("r", "two")}}
	f.Expect([]*ledgerpb.Reply{f.next(s).GetReply(), f.next(s).GetReply(), f.next(s).GetReply()}).To(HaveExactElements(
		HaveField("Created", true),
		And(HaveField("Created", false), HaveField("Refusal", BeNil())),
		HaveField("Refusal.Code", string(run.CodeConflict)),
	))
}

func TestANewSessionEndsTheOldOneAndIsToldWhatThePodOwns(t *testing.T) {
	f := newFixture(t)
	old, _ := f.connect()
	old.offer(submission("r", ""))
	f.Expect(f.next(old).GetAssignment()).NotTo(BeNil())
	_, welcome := f.connect()
	f.Expect(welcome.GetOwned()).To(ConsistOf(HaveField("Run", "r")))
	f.Eventually(old.ended).Should(Receive(MatchError(ContainSubstring("another session"))))
}

func TestATokenIsReviewedOnceInAPodsLife(t *testing.T) {
	f := newFixture(t)
	f.Expect(f.engine.AsPod(t.Context(), "undeclared", trustToken)).Error().To(MatchError(engine.ErrUnknownPod))
	f.Expect(f.engine.AsPod(t.Context(), "first", trustToken)).Error().NotTo(HaveOccurred())
	_ = f.stop()
	f.beginTerm()

	errNoReviewer := errors.New("the API server is down")
	unreviewed := func(context.Context, string) (string, error) { return "", errNoReviewer }
	f.Expect(f.engine.AsPod(t.Context(), "first", unreviewed)).Error().NotTo(HaveOccurred())
	f.declare("second")
	f.Expect(f.engine.AsPod(t.Context(), "first", unreviewed)).Error().To(MatchError(errNoReviewer), "the pod is gone")
}

func TestRunsOfAnEarlierNamespaceAreOutOfReachUntilAdopted(t *testing.T) {
	f := newFixture(t)
	f.Expect(f.submit("r", "")).To(HaveField("Created", true))
	f.Expect(f.engine.AsOperator(t.Context(), workload, "second")).Error().To(MatchError(engine.ErrUnknownWorkload))
	f.declare("second")
	heir, err := f.engine.AsOperator(t.Context(), workload, "second")
	f.Expect(err).NotTo(HaveOccurred())
	f.Expect(heir.History(t.Context(), "r")).Error().To(HaveField("Code", run.CodeNotFound))
	f.Expect(heir.Adopt(t.Context())).To(Equal(engine.Adoption{Adopted: 1}))
	f.Expect(heir.View(t.Context())).To(HaveField("Runs", HaveKeyWithValue(run.Pending, 1)))
}

func TestALargeBodyIsStoredWholeOrNotAtAll(t *testing.T) {
	f := newFixture(t)
	input := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(input)
	cutShort := io.MultiReader(strings.NewReader(string(input)), iotest.ErrReader(io.ErrClosedPipe))
	f.Expect(f.runs.Call(t.Context(), submission("r", ""), cutShort)).Error().To(MatchError(io.ErrClosedPipe))
	var chunks int
	f.Expect(f.disk.Reader().QueryRowContext(t.Context(), "SELECT count(*) FROM chunks").Scan(&chunks)).To(Succeed())
	f.Expect(chunks).To(BeZero())

	f.Expect(f.submit("r", string(input))).To(HaveField("Created", true))
	body, err := f.runs.Read(t.Context(), "r", run.PartInput)
	f.Expect(err).NotTo(HaveOccurred())
	defer body.Close()
	f.Expect(io.ReadAll(&body)).To(Equal(input))
}

func TestPagesListEachRunOnce(t *testing.T) {
	f := newFixture(t)
	for id := range 4 {
		f.Expect(f.submit(fmt.Sprint(id), "")).To(HaveField("Created", true))
	}
	page, next, err := f.runs.List(t.Context(), engine.Filter{Limit: 2})
	f.Expect(page, err).To(HaveExactElements(HaveField("ID", "3"), HaveField("ID", "2")))
	page, next, err = f.runs.List(t.Context(), engine.Filter{Limit: 2, Continue: next})
	f.Expect(page, next, err).To(HaveExactElements(HaveField("ID", "1"), HaveField("ID", "0")))
}

func TestAWatchNamesEveryWorkloadAndThenThoseThatChange(t *testing.T) {
	f := newFixture(t)
	changed, ended := make(chan []run.Ref, 100), make(chan error, 1)
	go func() {
		ended <- f.engine.Watch(t.Context(), func(refs []run.Ref) error {
			changed <- refs
			return nil
		})
	}()
	f.Eventually(changed).Should(Receive(ConsistOf(workload)))
	f.Expect(f.submit("r", "")).To(HaveField("Created", true))
	f.Eventually(changed).Should(Receive(ConsistOf(workload)))
	_ = f.stop()
	f.Eventually(ended).Should(Receive(MatchError(engine.ErrUnavailable)))
	f.beginTerm()
}
