package ledger

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/wire"
)

// call is a wire.Call whose body has been hashed and packed, off the engine's goroutine.
type call struct {
	*wire.Call
	who      caller
	key      store.Key
	snapshot run.Snapshot
	// payload is the body, or the list of its chunks. kept says that the rules took it.
	payload  store.Payload
	kept     bool
	invalid  error
	received time.Time
}

func newCall(who caller, message *wire.Call) *call {
	return &call{
		Call: message, who: who, key: who.key(message.GetRun()), received: time.Now(),
		invalid: cmp.Or(message.Check(), wire.CheckSize(int64(len(message.GetBody())))),
	}
}

func prepare(who caller, message *wire.Call) *call {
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

func snapshot(size int64, content []byte) run.Snapshot {
	return run.Snapshot{Size: size, Digest: digest(content)}
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return base64.RawURLEncoding.EncodeToString(sum[:12])
}

func (c *call) signal() run.Signal {
	return run.Signal{Name: c.GetSignal().GetName(), ID: c.GetSignal().GetId()}
}

func (c *call) write(p *run.Pod) run.Write {
	return run.Write{Pod: p, Run: c.GetRun(), Epoch: c.GetEpoch(), Seq: c.GetSeq(), Body: c.snapshot}
}

// execute applies a call, and returns the reply to send after the commit.
func (tx *txn) execute(c *call) *wire.Reply {
	reply := &wire.Reply{Id: c.GetId()}
	reply.Refusal = wire.Refuse(tx.dispatch(c, reply))
	tx.measureRefusal(c, reply.GetRefusal())
	return reply
}

func (tx *txn) dispatch(c *call, reply *wire.Reply) error {
	if c.invalid != nil {
		return c.invalid
	}
	w, p := tx.podOf(c.who)
	if w == nil || p == nil && c.who.pod != "" {
		return run.Errorf(run.CodeFenced, "this pod, or its workload, is gone")
	}
	switch c.GetOp().(type) {
	case *wire.Call_Create:
		return tx.create(w, p, c, reply)
	case *wire.Call_Signal, *wire.Call_Answer, *wire.Call_Cancel, *wire.Call_Retry:
		return tx.steer(w, c, reply)
	default:
		return tx.applyWrite(w, c.write(p), c, reply)
	}
}

func (tx *txn) create(w *workload, p *run.Pod, c *call, reply *wire.Reply) (err error) {
	op := c.GetCreate()
	request := run.Request{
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

// steer makes a call that anyone with access to the workload's runs may.
func (tx *txn) steer(w *workload, c *call, reply *wire.Reply) (err error) {
	r := tx.recall(w, c.GetRun())
	if r == nil || r.Purging {
		return run.NotFound(c.GetRun())
	}
	switch op := c.GetOp().(type) {
	case *wire.Call_Cancel:
		w.Cancel(r, tx.now)
	case *wire.Call_Retry:
		err = tx.retry(w, c, r)
	case *wire.Call_Answer:
		reply.Created, err = tx.answerQuestion(w, c, r, op.Answer.GetKey())
	case *wire.Call_Signal:
		reply.Created, err = tx.signal(w, c, r)
	}
	reply.Info = toJSON(w.Explain(r.Info()))
	return err
}

func (tx *txn) retry(w *workload, c *call, r *run.Run) (err error) {
	retrying := run.Retrying{Within: time.Duration(c.GetRetry().GetDeadline()), Anyway: c.GetRetry().GetAnyway()}
	if r.State == run.Failed && r.Key != "" && tx.err == nil {
		retrying.Overtaken, tx.err = tx.term.Overtaken(tx.ctx, w.id, r)
	}
	if err = w.Retry(r, retrying, tx.now); err == nil {
		tx.remove(c.key, run.PartResult)
	}
	return err
}

// signal reports whether the signal is new.
func (tx *txn) signal(w *workload, c *call, r *run.Run) (bool, error) {
	signal, earlier := c.signal(), run.NoneEarlier
	if r.Signals > 0 {
		earlier = tx.compare(c, signal.Part())
	}
	// One that came before the run's first question is in the mailbox. Sent again, it may now answer that.
	if r.StandsForAnswer(signal.Name) && (earlier == run.NoneEarlier || slices.Contains(r.Mail, signal)) {
		return tx.answerBySignal(w, c, r, signal)
	}
	fresh, err := w.Signal(r, signal, c.snapshot.Size, earlier, tx.now)
	if fresh {
		tx.put(c.key, signal.Part(), c.keep())
	}
	return fresh, err
}
