package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

// Questions is what a run's record holds of its questions. A closed one leaves only its parts.
type Questions struct {
	Open []run.Question `json:"open,omitempty"`
	// Asked counts all that the run has asked.
	Asked int `json:"asked"`
	// Awaited says that the run has parked until one of them closes.
	Awaited bool `json:"awaited,omitzero"`
	// Unseen are the keys of those that closed under the present owner, who has not asked again since.
	Unseen []string `json:"unseen,omitempty"`

	// Signal is the name of the signals that stand for answers.
	Signal string `json:"signal"`
	// First is the key of the question that such a signal answers if it names none. It may be empty.
	First string `json:"first,omitzero"`
	// FirstAnsweredBy is the signal that did, so that its sender may send it again.
	FirstAnsweredBy *run.Signal `json:"firstAnsweredBy,omitempty"`
}

// DefaultAnswerSignal is Questions.Signal unless the run's first question names another.
const DefaultAnswerSignal = "resume"

// The verdicts on a question, besides Wait and Stop.
const (
	Open     Verdict = "open"
	Answered Verdict = "answered"
	TimedOut Verdict = "timed-out"
)

// Earlier says how a call's body compares with the one that the store has under the same name.
type Earlier int

// The values of Earlier.
const (
	NoneEarlier Earlier = iota
	SameAsEarlier
	DiffersFromEarlier
)

// Asking is an owner's request for the answer to a question.
type Asking struct {
	Key     string
	Timeout time.Duration
	Signal  string
	// Earlier and HasAnswer are the store's word on this key.
	Earlier   Earlier
	HasAnswer bool
}

func (q *Questions) open(key string) *run.Question {
	if i := slices.IndexFunc(q.Open, func(open run.Question) bool { return open.Key == key }); i >= 0 {
		return &q.Open[i]
	}
	return nil
}

// nextTimeout is zero if no open question has one.
func (q *Questions) nextTimeout() (next time.Time) {
	for _, open := range q.Open {
		next = soonest(next, open.Until)
	}
	return next
}

func expired(q run.Question, now time.Time) bool { return !q.Until.IsZero() && !now.Before(q.Until) }

// Ask opens a question, or says where one that the run has asked before stands.
func (w *Workload) Ask(write Write, asking Asking, now time.Time) (Outcome, error) {
	return w.write(write, "ask "+asking.Key, now, func(r *Run) (Verdict, error) {
		switch asking.Earlier {
		case NoneEarlier:
			return Open, r.askAnew(asking, write.Body.Size, now)
		case DiffersFromEarlier:
			return w.holdForMismatch(r, run.Mismatch{Kind: run.OfQuestion, Key: asking.Key}, now), nil
		case SameAsEarlier:
		}
		r.Questions.Unseen = slices.DeleteFunc(r.Questions.Unseen, func(key string) bool { return key == asking.Key })
		switch {
		case r.Questions.open(asking.Key) != nil:
			return Open, nil
		case asking.HasAnswer:
			return Answered, nil
		default:
			return TimedOut, nil
		}
	})
}

func (r *Run) askAnew(asking Asking, size int64, now time.Time) error {
	q := &r.Questions
	switch {
	case size > run.MaxQuestion:
		return run.Errorf(run.CodeTooLarge, "the question is over the limit of %d bytes", run.MaxQuestion)
	case q.Asked >= run.MaxQuestions:
		return run.Errorf(run.CodeTooLarge, "run %q has asked %d questions, which is the limit", r.ID, run.MaxQuestions)
	}
	if err := cmp.Or(r.checkRoomForQuestion(), r.checkLog(size)); err != nil {
		return err
	}
	if q.Asked == 0 {
		q.Signal = cmp.Or(asking.Signal, DefaultAnswerSignal)
		// A run that has taken a signal may have been asking by other means, and a late reply to that must not count.
		if r.Signals == len(r.Mail) {
			q.First = asking.Key
		}
	}
	q.Asked++
	r.LogBytes += size
	q.Open = append(q.Open, run.Question{Key: asking.Key, Asked: now, Until: after(now, asking.Timeout)})
	return nil
}

func (r *Run) checkRoomForQuestion() error {
	if len(r.Questions.Open) >= run.MaxOpenQuestions {
		return run.Errorf(run.CodeTooLarge, "run %q has %d open questions, which is the limit", r.ID, run.MaxOpenQuestions)
	}
	return nil
}

// AwaitAnswer parks a run at its last checkpoint, until one of its open questions closes.
func (w *Workload) AwaitAnswer(write Write, now time.Time) (Outcome, error) {
	return w.write(write, "await-answer", now, func(r *Run) (Verdict, error) {
		q := &r.Questions
		if len(q.Open)+len(q.Unseen) == 0 {
			return Wait, nil
		}
		if r.effectInFlight() || !r.settled(now) {
			r.pauseEffects(write.Pod, now)
			return Wait, nil
		}
		w.accept(r, write.Pod)
		w.release(r, "").Tally.Parked++
		// If a question closed a moment ago, the handler is called again at once, and finds that out.
		q.Awaited, r.Rewound = len(q.Unseen) == 0, true
		w.resume(r, now)
		return Stop, nil
	})
}

// Reopening is an owner's word that it cannot use an answer.
type Reopening struct {
	Key, Reason string
	Timeout     time.Duration
	// HasAnswer is the store's word on this key.
	HasAnswer bool
}

// Reopen opens an answered question again. The caller must remove the answer. A question that is open stays as it is.
func (w *Workload) Reopen(write Write, reopening Reopening, now time.Time) (Outcome, error) {
	return w.write(write, "reopen "+reopening.Key, now, func(r *Run) (Verdict, error) {
		q, key := &r.Questions, reopening.Key
		if q.open(key) != nil {
			return Continue, nil
		}
		if !reopening.HasAnswer {
			return "", run.Errorf(run.CodeConflict, "run %q has no answered question %q", r.ID, key)
		}
		if err := r.checkRoomForQuestion(); err != nil {
			return "", err
		}
		reason := strings.ToValidUTF8(reopening.Reason[:min(len(reopening.Reason), run.MaxReason)], "")
		q.Open = append(q.Open, run.Question{Key: key, Asked: now, Until: after(now, reopening.Timeout), Rejected: reason})
		q.Unseen = slices.DeleteFunc(q.Unseen, func(unseen string) bool { return unseen == key })
		if key == q.First {
			q.FirstAnsweredBy = nil
		}
		return Continue, nil
	})
}

// Answer is somebody's reply to a question.
type Answer struct {
	Key  string
	Size int64
	// WasAsked and Earlier are the store's word on this key.
	WasAsked bool
	Earlier  Earlier
}

// Answer closes a question, and reports whether the caller must store the answer. A duplicate changes nothing.
func (w *Workload) Answer(r *Run, answer Answer, now time.Time) (fresh bool, err error) {
	open := r.Questions.open(answer.Key)
	switch {
	case !answer.WasAsked:
		return false, run.Errorf(run.CodeNotFound, "run %q has asked no question %q", r.ID, answer.Key)
	case answer.Earlier == SameAsEarlier:
		return false, nil
	case answer.Earlier == DiffersFromEarlier:
		return false, run.Errorf(run.CodeConflict, "question %q of run %q has another answer already", answer.Key, r.ID)
	case r.State.Ended():
		return false, run.Errorf(run.CodeConflict, "run %q is %s, and takes no answer", r.ID, r.State)
	case open == nil || expired(*open, now):
		return false, run.Errorf(run.CodeConflict, "question %q of run %q has timed out", answer.Key, r.ID)
	}
	if err := r.checkLog(answer.Size); err != nil {
		return false, err
	}
	w.change(r, func() {
		r.LogBytes += answer.Size
		w.closeQuestion(r, answer.Key, now)
	})
	return true, nil
}

// StandsForAnswer reports whether a signal of this name is meant for a question, and not for the mailbox.
func (r *Run) StandsForAnswer(name string) bool {
	return r.Questions.Asked > 0 && name == r.Questions.Signal && name != r.Awaits
}

// AnswerFirst is Answer for a signal that names no question. The answer's key is Questions.First.
func (w *Workload) AnswerFirst(r *Run, signal run.Signal, answer Answer, now time.Time) (fresh bool, err error) {
	q := &r.Questions
	// The same words from another sender are meant for a later question, and must not pass for a duplicate.
	sentBefore := q.FirstAnsweredBy != nil && *q.FirstAnsweredBy == signal
	if q.open(q.First) == nil && !sentBefore {
		return false, run.Errorf(run.CodeConflict, "this %q signal names no question, and the first question of run %q is not open; answer by the question's key",
			signal.Name, r.ID)
	}
	fresh, err = w.Answer(r, answer, now)
	if fresh {
		q.FirstAnsweredBy = &signal
	}
	return fresh, err
}

// closeQuestion is called within a change.
func (w *Workload) closeQuestion(r *Run, key string, now time.Time) {
	q := &r.Questions
	q.Open = slices.DeleteFunc(q.Open, func(open run.Question) bool { return open.Key == key })
	if r.State == run.Running && len(q.Unseen) < run.MaxOpenQuestions {
		q.Unseen = append(q.Unseen, key)
	}
	if q.Awaited && r.State == run.Parked {
		w.unpark(r, now)
	}
	q.Awaited = false
}

func (w *Workload) timeOutQuestions(r *Run, now time.Time) {
	w.change(r, func() {
		for _, open := range slices.Clone(r.Questions.Open) {
			if expired(open, now) {
				w.closeQuestion(r, open.Key, now)
			}
		}
	})
}
