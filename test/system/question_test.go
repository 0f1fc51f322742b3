package system_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/agentdrain/agentdrain/internal/run"
)

// parkFor asks a question of the run "r", and parks it.
func (o *owner) parkFor(key, question string) {
	o.w.t.Helper()
	o.w.Expect(o.write("ask?key="+key, question)).To(says("open"))
	o.w.Expect(o.write("await-answer", "")).To(says("stop"))
}

func TestAQuestionClosesOnceAndOutlivesTheLedger(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	o := a.owning(a.start("r"))
	for i, answers := range bodies() {
		key := fmt.Sprint("refund-", i)
		w.Expect(a.post("/v1/runs/r/answer?key="+key, answers[0]).Status).To(Equal(http.StatusNotFound), "it has not been asked")
		o.parkFor(key, "refund $5?")
		w.ledger.Stop()
		w.ledger.Start()
		w.Expect(w.admin(http.MethodGet, "show?run=r", "")).To(ok(`"payload":"refund $5?"`))
		w.Expect(w.admin(http.MethodGet, "list", "")).To(And(ok(key), Not(ok("$5"))))

		w.Expect(w.admin(http.MethodPost, "answer?run=r&key="+key, answers[0])).To(created())
		w.Expect(a.post("/v1/runs/r/answer?key="+key, answers[0])).To(ok(""))
		w.Expect(a.post("/v1/runs/r/answer?key="+key, answers[1])).To(conflict("another answer"))
		o = a.owning(a.next())
		w.Expect(o.write("ask?key="+key, "refund $5?")).To(says("answered"))
		w.Expect(a.get("r/answer?key=" + key)).To(says(answers[0]))
	}
}

func TestAnApprovalOfOneQuestionIsNotGivenToAnother(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	a.owning(a.start("r")).parkFor("refund", "refund $5?")
	a.post("/v1/runs/r/answer?key=refund", "yes")
	w.Expect(a.owning(a.next()).write("ask?key=refund", "refund $500?")).To(says("stop"))
	w.Expect(a.get("r")).To(ok(`"mismatch":{"kind":"question","key":"refund"}`))
	w.Expect(w.admin(http.MethodPost, "resolve?run=r&outcome=done", "yes")).To(conflict("nobody has seen"))

	w.admin(http.MethodPost, "resolve?run=r&outcome=not-done", "")
	a.owning(a.next()).parkFor("refund", "refund $500?")
	w.Expect(a.get("r")).To(And(ok("Parked"), ok(`"payload":"refund $500?"`)))
}

func TestAResumeSignalAnswersOnlyTheQuestionThatItNamesOrTheFirst(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	resume := func(id string) answer { return a.post("/v1/runs/r/signal?name=resume&id="+id, "yes") }
	o := a.owning(a.start("r"))
	w.Expect(resume("too-early")).To(created())
	o.write("ask?key=read", "read the file?")
	o.write("ask?key=list", "list the tables?")
	w.Expect(o.write("ask?key=read", "read the file?")).To(says("open"))

	w.Expect(resume("list")).To(created())
	w.Expect(resume("list")).To(ok(`"questions":[{"key":"read"`), "a repeat does not fall through to the first")
	w.Expect(resume("ann")).To(created())
	o.write("ask?key=drop", "drop the table?")
	w.Expect(resume("ann")).To(ok(""))
	w.Expect(resume("bob")).To(conflict("names no question"))
	w.Expect(resume("")).To(conflict("names no question"))
	w.Expect(a.get("r")).To(And(ok(`"questions":[{"key":"drop"`), ok(`"untakenSignals":[{"name":"resume","id":"too-early"}]`)))
}

func TestAQuestionThatOpensAgainForgetsItsAnswer(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	o := a.owning(a.start("r"))
	o.write("ask?key=k", "how many?")
	w.Expect(a.post("/v1/runs/r/signal?name=resume", "plenty")).To(created())
	w.Expect(o.write("reopen?key=k", "not a number")).To(says("continue"))
	w.Expect(a.get("r")).To(ok(`"rejected":"not a number"`))
	w.Expect(w.admin(http.MethodGet, "list", "")).NotTo(ok("not a number"))
	w.Expect(a.post("/v1/runs/r/signal?name=resume", "-1")).To(created())

	o.write("reopen?key=k&timeout=1ms", "negative")
	w.Eventually(func() answer { return o.write("ask?key=k", "how many?") }).Should(says("timed-out"))
	w.Expect(a.post("/v1/runs/r/answer?key=k", "3")).To(conflict("timed out"))
	w.Expect(o.write("reopen?key=k", "")).To(conflict("no answered question"))
}

func TestADescriptionShowsOnlySoMuchOfLargeQuestions(t *testing.T) {
	w := newWorld(t)
	a := w.pod()
	o, largest := a.owning(a.start("r")), strings.Repeat("?", run.MaxQuestion)
	w.Expect(o.write("ask?key=over", largest+"?").Status).To(Equal(http.StatusRequestEntityTooLarge))
	for i := range 5 {
		w.Expect(o.write(fmt.Sprint("ask?key=", i), largest)).To(says("open"))
	}
	description := a.get("r").Body
	w.Expect([]int{strings.Count(description, `"key"`), strings.Count(description, `"payload"`)}).To(Equal([]int{5, 4}))
	w.Expect(a.get("r/question?key=4")).To(says(largest))
}
