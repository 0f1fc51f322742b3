package engine

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

// shownQuestionBytes bounds the text of the questions in one description. The rest are read one by one.
const shownQuestionBytes = 4 * run.MaxQuestion

func (tx *txn) askQuestion(w *workload, write state.Write, c *call, r *state.Run) (state.Outcome, error) {
	op := c.GetAsk()
	asking := state.Asking{Key: op.GetKey(), Timeout: time.Duration(op.GetTimeout()), Signal: op.GetSignal()}
	if r != nil && r.Questions.Asked > 0 {
		asking.Earlier = tx.compare(c, run.PartQuestion(asking.Key))
		asking.HasAnswer = tx.has(c.key, run.PartAnswer(asking.Key))
	}
	outcome, err := w.Ask(write, asking, tx.now)
	if outcome.Fresh && asking.Earlier == state.NoneEarlier {
		tx.put(c.key, run.PartQuestion(asking.Key), c.keep())
	}
	return outcome, err
}

func (tx *txn) reopenQuestion(w *workload, write state.Write, c *call) (state.Outcome, error) {
	op := c.GetReopen()
	answer := run.PartAnswer(op.GetKey())
	reason, _ := c.payload.Whole()
	outcome, err := w.Reopen(write, state.Reopening{
		Key: op.GetKey(), Reason: string(reason), Timeout: time.Duration(op.GetTimeout()), HasAnswer: tx.has(c.key, answer),
	}, tx.now)
	if outcome.Fresh {
		tx.remove(c.key, answer)
	}
	return outcome, err
}

// answerQuestion reports whether the answer is new.
func (tx *txn) answerQuestion(w *workload, c *call, r *state.Run, key string) (bool, error) {
	fresh, err := w.Answer(r, tx.answerIn(c, key), tx.now)
	if fresh {
		tx.put(c.key, run.PartAnswer(key), c.keep())
	}
	return fresh, err
}

// answerBySignal answers the question whose key is the signal's ID, or else the run's first.
func (tx *txn) answerBySignal(w *workload, c *call, r *state.Run, signal run.Signal) (bool, error) {
	if tx.has(c.key, run.PartQuestion(signal.ID)) {
		return tx.answerQuestion(w, c, r, signal.ID)
	}
	first := r.Questions.First
	fresh, err := w.AnswerFirst(r, signal, tx.answerIn(c, first), tx.now)
	if fresh {
		tx.put(c.key, run.PartAnswer(first), c.keep())
	}
	return fresh, err
}

func (tx *txn) answerIn(c *call, key string) state.Answer {
	return state.Answer{Key: key, Size: c.snapshot.Size, WasAsked: tx.has(c.key, run.PartQuestion(key)), Earlier: tx.compare(c, run.PartAnswer(key))}
}

// showQuestions adds run data to a description: the text of its open questions, and why any was opened again.
func (e *Engine) showQuestions(ctx context.Context, key store.Key, r *state.Run, info *run.Info) error {
	room := int64(shownQuestionBytes)
	for i, open := range r.Questions.Open {
		info.Questions[i].Rejected = open.Rejected
		if room <= 0 {
			continue
		}
		body, transfer, err := e.readStoredPart(ctx, key, run.PartQuestion(open.Key))
		transfer.shrink(0)
		if errors.Is(err, store.ErrNoPayload) {
			// The run has been purged since its record was read.
			continue
		} else if err != nil {
			return err
		}
		room -= body.Size()
		if room >= 0 {
			info.Questions[i].Payload = new(string(bytes.Join(body, nil)))
		}
	}
	return nil
}
