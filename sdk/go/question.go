package agentdrain

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"
)

// longestReason is the protocol's limit on why a question was reopened.
const longestReason = 1 << 10

// Question is an open question, in a run's description.
type Question struct {
	Key string `json:"key"`
	// Payload is the question as text. Only Describe fills it, and Rejected.
	Payload string    `json:"payload,omitempty"`
	Asked   time.Time `json:"asked"`
	// Until is when it times out, if it has a timeout.
	Until time.Time `json:"until,omitzero"`
	// Rejected is why the run discarded an earlier answer.
	Rejected string `json:"rejected,omitempty"`
}

// Ask returns the answer to a question, or ErrTimedOut. If the question is still open, the run
// parks and Ask returns ErrParked, which the handler should return. When the question closes,
// the handler is called again from its last checkpoint, and asks again.
//
// The key is unique in the run. If it comes again with another question, the run is Held, so
// checkpoint whatever the question is made from before you ask. A timeout of zero is none, and
// a negative one runs out at once.
func (r *Run) Ask(ctx context.Context, key string, question []byte, timeout time.Duration) ([]byte, error) {
	if r.insideEffect(ctx) {
		return nil, fmt.Errorf("agentdrain: question %q is asked inside an effect, where the run cannot park: ask it before the effect", key)
	}
	for {
		verdict, err := r.open(ctx, key, question, timeout)
		switch {
		case err != nil:
			return nil, err
		case verdict == "answered":
			return r.read("answer", url.Values{"key": {key}})
		case verdict == "timed-out":
			return nil, ErrTimedOut
		}
		if err := r.awaitAnswer(ctx); err != nil {
			return nil, err
		}
		if err := r.pause(ctx); err != nil {
			return nil, err
		}
	}
}

// OpenQuestion makes a question visible and answerable, and does not park. To have several open
// at once, open each, and then Ask each with the same arguments.
func (r *Run) OpenQuestion(ctx context.Context, key string, question []byte, timeout time.Duration) error {
	_, err := r.open(ctx, key, question, timeout)
	return err
}

// open returns "open", "answered" or "timed-out".
func (r *Run) open(ctx context.Context, key string, question []byte, timeout time.Duration) (verdict string, err error) {
	for {
		r.asking.RLock()
		written, err := r.write(ctx, "ask", url.Values{"key": {key}, "timeout": {limitParameter(timeout)}}, question, ErrFenced)
		r.asking.RUnlock()
		if written.verdict() != "wait" {
			return written.verdict(), err
		}
		if err := r.pause(ctx); err != nil {
			return "", err
		}
	}
}

// awaitAnswer parks the run and returns ErrParked. It returns nil if the run cannot park yet.
func (r *Run) awaitAnswer(ctx context.Context) error {
	if err := r.flush(ctx); err != nil {
		return err
	}
	r.asking.Lock()
	defer r.asking.Unlock()
	_, err := r.write(ctx, "await-answer", url.Values{}, nil, ErrParked)
	return err
}

// Reopen discards an answer that the handler cannot use, and opens its question again with a new
// timeout. The description shows the first KiB of the reason. Call Ask again to wait for the next answer.
func (r *Run) Reopen(ctx context.Context, key, reason string, timeout time.Duration) error {
	// The cut may fall inside a character.
	reason = strings.ToValidUTF8(reason[:min(len(reason), longestReason)], "")
	_, err := r.write(ctx, "reopen", url.Values{"key": {key}, "timeout": {limitParameter(timeout)}}, []byte(reason), ErrFenced)
	return err
}

// Answer closes a run's question, from any pod. The same answer again is a Duplicate. It returns
// ErrConflict if the question has closed in any other way, and ErrNotFound if the run has not asked it.
func (a *Agent) Answer(ctx context.Context, id, key string, answer []byte) (Info, error) {
	return a.deliver(ctx, "answer", id, url.Values{"key": {key}}, answer, nil)
}
