package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

// call is a ledgerpb.Call whose body has been hashed and packed, off the engine's goroutine.
type call struct {
	*ledgerpb.Call
	who      caller
	key      store.Key
	snapshot state.Snapshot
	// payload is the body, or the list of its chunks. kept is set once the rules have accepted it for storing.
	payload  store.Payload
	kept     bool
	invalid  error
	received time.Time
}

func newCall(who caller, message *ledgerpb.Call) *call {
	return &call{
		Call: message, who: who, key: who.key(message.GetRun()), received: time.Now(),
		invalid: cmp.Or(message.Check(), ledgerpb.CheckSize(int64(len(message.GetBody())))),
	}
}

func prepare(who caller, message *ledgerpb.Call) *call {
	c := newCall(who, message)
	if c.invalid == nil {
		c.pack(c.Body)
	}
	c.Body = nil
	return c
}

func (c *call) pack(body []byte) {
	c.snapshot, c.payload = snapshot(int64(len(body)), body), store.Pack(body)
}

// keep returns the payload, which the caller must store.
func (c *call) keep() store.Payload {
	c.kept = true
	return c.payload
}

func snapshot(size int64, content []byte) state.Snapshot {
	return state.Snapshot{Size: size, Digest: digest(content)}
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return base64.RawURLEncoding.EncodeToString(sum[:12])
}

func (c *call) signal() run.Signal {
	return run.Signal{Name: c.GetSignal().GetName(), ID: c.GetSignal().GetId()}
}

func (c *call) write(p *state.Pod) state.Write {
	return state.Write{Pod: p, Run: c.GetRun(), Epoch: c.GetEpoch(), Seq: c.GetSeq(), Body: c.snapshot}
}

// execute applies a call, and returns the reply to send after the commit.
func (tx *txn) execute(c *call) *ledgerpb.Reply {
	reply := &ledgerpb.Reply{Id: c.GetId()}
	reply.Refusal = ledgerpb.Refuse(tx.dispatch(c, reply))
	tx.recordRefusal(c, reply.GetRefusal())
	return reply
}

func (tx *txn) dispatch(c *call, reply *ledgerpb.Reply) error {
	if c.invalid != nil {
		return c.invalid
	}
	w, p := tx.podOf(c.who)
	if w == nil || p == nil && c.who.pod != "" {
		return run.Errorf(run.CodeFenced, "this pod, or its workload, is gone")
	}
	switch c.GetOp().(type) {
	case *ledgerpb.Call_Create:
		return tx.create(w, p, c, reply)
	case *ledgerpb.Call_Signal, *ledgerpb.Call_Answer, *ledgerpb.Call_Cancel, *ledgerpb.Call_Retry:
		return tx.steer(w, c, reply)
	default:
		return tx.applyWrite(w, c.write(p), c, reply)
	}
}

func (tx *txn) create(w *workload, p *state.Pod, c *call, reply *ledgerpb.Reply) (err error) {
	op := c.GetCreate()
	request := state.Request{
		ID: c.GetRun(), Handler: op.GetHandler(), Key: op.GetKey(), Trace: run.NewTrace(op.GetTraceparent(), op.GetTracestate()),
		Expected: time.Duration(op.GetExpected()), Within: time.Duration(op.GetDeadline()), InputSize: c.snapshot.Size,
	}
	r := tx.recall(w, request.ID)
	switch {
	case r != nil && r.Purging:
		return run.Errorf(run.CodeUnavailable, "an earlier run %q is being purged", r.ID)
	case r != nil:
		err = r.CheckRepeat(request, tx.compare(c, run.PartInput))
	case op.GetHere():
		r, reply.Created, err = w.Start(p, request, tx.now)
	default:
		r, reply.Created = w.Submit(request, tx.now)
	}
	if err != nil {
		return err
	}
	if reply.GetCreated() {
		tx.put(c.key, run.PartInput, c.keep())
	}
	reply.Info = toJSON(w.Explain(r.Info()))
	return nil
}

// steer applies a signal, an answer, a cancellation or a retry. Unlike a write, those may come from anyone who has
// access to the workload.
func (tx *txn) steer(w *workload, c *call, reply *ledgerpb.Reply) (err error) {
	r := tx.recall(w, c.GetRun())
	if r == nil || r.Purging {
		return run.NotFound(c.GetRun())
	}
	switch op := c.GetOp().(type) {
	case *ledgerpb.Call_Cancel:
		w.Cancel(r, tx.now)
	case *ledgerpb.Call_Retry:
		err = tx.retry(w, c, r)
	case *ledgerpb.Call_Answer:
		reply.Created, err = tx.answerQuestion(w, c, r, op.Answer.GetKey())
	case *ledgerpb.Call_Signal:
		reply.Created, err = tx.signal(w, c, r)
	}
	reply.Info = toJSON(w.Explain(r.Info()))
	return err
}

func (tx *txn) retry(w *workload, c *call, r *state.Run) (err error) {
	retrying := state.Retrying{Within: time.Duration(c.GetRetry().GetDeadline()), Anyway: c.GetRetry().GetAnyway()}
	if r.State == run.Failed && r.Key != "" && tx.err == nil {
		retrying.Overtaken, tx.err = tx.term.Overtaken(tx.ctx, w.id, r)
	}
	if err = w.Retry(r, retrying, tx.now); err == nil {
		tx.remove(c.key, run.PartResult)
	}
	return err
}

// signal reports whether the signal is new.
func (tx *txn) signal(w *workload, c *call, r *state.Run) (bool, error) {
	signal, earlier := c.signal(), state.NoneEarlier
	if r.Signals > 0 {
		earlier = tx.compare(c, signal.Part())
	}
	// A signal that came before the run's first question is in the mailbox. If it is sent again, it may now answer
	// that question.
	if r.StandsForAnswer(signal.Name) && (earlier == state.NoneEarlier || slices.Contains(r.Mail, signal)) {
		return tx.answerBySignal(w, c, r, signal)
	}
	fresh, err := w.Signal(r, signal, c.snapshot.Size, earlier, tx.now)
	if fresh {
		tx.put(c.key, signal.Part(), c.keep())
	}
	return fresh, err
}
