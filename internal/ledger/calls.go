package ledger

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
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
	// A large checkpoint has a delta in place of a payload.
	payload store.Payload
	delta   *store.Delta
	invalid error
}

func newCall(who caller, message *wire.Call) *call {
	return &call{
		Call: message, who: who, key: who.key(message.GetRun()),
		invalid: cmp.Or(message.Check(), message.CheckSize(int64(len(message.GetBody())))),
	}
}

func prepare(who caller, message *wire.Call) *call {
	c := newCall(who, message)
	if c.invalid == nil {
		c.snapshot, c.payload = snapshot(len(c.Body), c.Body), store.Pack(c.Body)
	}
	c.Body = nil
	return c
}

func snapshot(size int, content []byte) run.Snapshot {
	sum := sha256.Sum256(content)
	return run.Snapshot{Size: int64(size), Digest: base64.RawURLEncoding.EncodeToString(sum[:12])}
}

func (c *call) write(p *run.Pod) run.Write {
	return run.Write{Pod: p, Run: c.GetRun(), Epoch: c.GetEpoch(), Seq: c.GetSeq(), Body: c.snapshot}
}

// execute applies a call, and returns the reply to send after the commit.
func (tx *txn) execute(c *call) *wire.Reply {
	reply := &wire.Reply{Id: c.GetId()}
	reply.Refusal = wire.Refuse(tx.dispatch(c, reply))
	return reply
}

func (tx *txn) dispatch(c *call, reply *wire.Reply) (err error) {
	if c.invalid != nil {
		return c.invalid
	}
	w, p := tx.podOf(c.who)
	if p == nil {
		return run.Errorf(run.CodeFenced, "this pod is gone")
	}
	r := tx.recall(w, c.GetRun())
	var outcome run.Outcome
	switch op := c.GetOp().(type) {
	case *wire.Call_Create:
		return tx.create(w, p, c, reply)
	case *wire.Call_Checkpoint:
		outcome, err = tx.keepState(c, r, func() (run.Outcome, error) {
			return w.Checkpoint(c.write(p), op.Checkpoint.GetLeave(), tx.now)
		})
	case *wire.Call_Finish:
		outcome, err = tx.finish(w, p, c, r)
	}
	reply.Verdict = string(outcome.Verdict)
	return err
}

func (tx *txn) create(w *workload, p *run.Pod, c *call, reply *wire.Reply) (err error) {
	op := c.GetCreate()
	request := run.Request{ID: c.GetRun(), Handler: op.GetHandler(), Expected: time.Duration(op.GetExpected())}
	var r *run.Run
	if op.GetHere() {
		r, reply.Created, err = w.Start(p, request, tx.now)
	} else {
		r, reply.Created = w.Submit(request, tx.now)
	}
	if err != nil {
		return err
	}
	if reply.GetCreated() {
		tx.batch.Put(c.key, store.PartInput, c.payload)
	}
	reply.Info = toJSON(r.Info())
	return nil
}

// keepState makes a write whose body, if the rules accept it, is the run's new checkpoint.
func (tx *txn) keepState(c *call, r *run.Run, write func() (run.Outcome, error)) (run.Outcome, error) {
	wasChunked := r != nil && chunked(r.Checkpoint)
	outcome, err := write()
	switch {
	case !outcome.Fresh:
	case c.delta != nil:
		tx.batch.PutDelta(c.key, c.delta)
	default:
		tx.batch.Put(c.key, store.PartState, c.payload)
		if wasChunked {
			tx.batch.RemoveChunks(c.key)
		}
	}
	return outcome, err
}

func chunked(state run.Snapshot) bool { return state.Size > wire.InlineLimit }

func (tx *txn) finish(w *workload, p *run.Pod, c *call, r *run.Run) (run.Outcome, error) {
	end := w.Succeed
	if c.GetFinish().GetFailed() {
		end = w.Fail
	}
	outcome, err := end(c.write(p), tx.now)
	if !outcome.Fresh {
		return outcome, err
	}
	tx.batch.Put(c.key, store.PartResult, c.payload)
	// Nothing resumes a run that has succeeded.
	if r.State == run.Succeeded && r.Checkpoints > 0 {
		tx.batch.Remove(c.key, store.PartState)
		if chunked(r.Checkpoint) {
			tx.batch.RemoveChunks(c.key)
		}
	}
	return outcome, nil
}
