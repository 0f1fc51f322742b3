package engine

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/ledger/state"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	// A sidecar with maxBacklog unsent messages has stopped reading, so its session is ended. It catches up when
	// it reconnects.
	maxBacklog = 1 << 18
	// A sidecar with slowBacklog unsent messages is sent its assignments without their inputs, to save memory.
	slowBacklog = 256
)

// session is a sidecar's stream. Only the engine touches its workload and pod.
type session struct {
	workload *workload
	pod      *state.Pod
	outbox   *ledgerpb.Outbox[*ledgerpb.Item]
	end      context.CancelCauseFunc
	// gone is closed when the pod is gone. The pod will get no other session, so this one sends what it has before
	// it ends.
	gone chan struct{}

	opened time.Time
	// heardAfter is the time from opened to the latest message. queueing is set while the ledger itself keeps the
	// stream waiting. The pod then counts as heard, since its heartbeats cannot get through.
	heardAfter atomic.Int64
	queueing   atomic.Bool
}

func (s *session) lastHeard(now time.Time) time.Time {
	if s.queueing.Load() {
		return now
	}
	return s.opened.Add(time.Duration(s.heardAfter.Load()))
}

// Stream is a sidecar's end of its session.
type Stream interface {
	Recv() (*ledgerpb.Up, error)
	Send(*ledgerpb.Down) error
}

// Session serves a pod's one stream, and returns why it ended. The caller must then close the stream.
func (a Access) Session(ctx context.Context, stream Stream) error {
	e := a.engine
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	s := &session{outbox: ledgerpb.NewOutbox[*ledgerpb.Item](), end: end, gone: make(chan struct{}), opened: time.Now()}
	defer func() { _ = e.post(context.WithoutCancel(ctx), s.disconnect) }()
	if _, err := ask(ctx, e, func(tx *txn) (struct{}, error) { return struct{}{}, s.connect(tx, a.who) }); err != nil {
		return err
	}
	go func() { end(s.receive(ctx, e, a.who, stream)) }()
	go func() { end(s.send(ctx, stream)) }()
	select {
	case <-e.stopped:
		return ErrUnavailable
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *session) connect(tx *txn, who caller) error {
	w, p := tx.podOf(who)
	if p == nil {
		return ErrUnknownPod
	}
	if old := tx.sessions[p.UID]; old != nil {
		old.end(errors.New("the sidecar has opened another session"))
	}
	s.workload, s.pod, tx.sessions[p.UID] = w, p, s
	welcome := &ledgerpb.Welcome{Pod: podState(w, p, tx.now)}
	for _, r := range w.Connect(p, tx.now) {
		welcome.Owned = append(welcome.Owned, assignment(r.Assignment()))
	}
	// The outbox is not read until the commit. This transaction's notices come after the Welcome, and at worst
	// repeat it.
	s.outbox.Put(&ledgerpb.Item{Item: &ledgerpb.Item_Welcome{Welcome: welcome}})
	return nil
}

func (s *session) disconnect(tx *txn) {
	if s.pod != nil && tx.sessions[s.pod.UID] == s {
		delete(tx.sessions, s.pod.UID)
		s.workload.Disconnect(s.pod)
	}
}

func (s *session) send(ctx context.Context, stream Stream) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.outbox.Ready():
		case <-s.gone:
			if s.outbox.Len() == 0 {
				return ErrUnknownPod
			}
		}
		// An empty message answers a heartbeat. A sidecar that hears nothing knows that the ledger is dead.
		if err := stream.Send(&ledgerpb.Down{Items: s.outbox.Take()}); err != nil {
			return err
		}
	}
}

func (s *session) receive(ctx context.Context, e *Engine, who caller, stream Stream) error {
	for s.outbox.Len() < maxBacklog {
		up, err := stream.Recv()
		if err != nil {
			return err
		}
		s.queueing.Store(true)
		err = s.take(ctx, e, who, up)
		s.heardAfter.Store(int64(time.Since(s.opened)))
		s.queueing.Store(false)
		if err != nil {
			return err
		}
	}
	return errors.New("the sidecar is not reading its session")
}

func (s *session) take(ctx context.Context, e *Engine, who caller, up *ledgerpb.Up) error {
	if len(up.GetCalls()) == 0 {
		s.outbox.Put()
	}
	size := proto.Size(up)
	calls := make([]*call, len(up.GetCalls()))
	for i, message := range up.GetCalls() {
		calls[i] = prepare(who, message)
	}
	if len(calls) == 0 && up.GetReport() == nil {
		return nil
	}
	return e.postCalls(ctx, who.workload, load{calls, size}, func(tx *txn) {
		w, p := tx.podOf(who)
		if p == nil || tx.sessions[who.pod] != s {
			return
		}
		if report := up.GetReport(); report != nil {
			w.Report(p, fromReport(report), tx.now)
		}
		replies := make([]*ledgerpb.Item, len(calls))
		for i, c := range calls {
			replies[i] = &ledgerpb.Item{Item: &ledgerpb.Item_Reply{Reply: tx.execute(c)}}
		}
		if len(replies) > 0 {
			tx.then(func() { s.outbox.Put(replies...) })
		}
	})
}

// podOf returns a nil pod if the caller is gone.
func (tx *txn) podOf(who caller) (*workload, *state.Pod) {
	w := tx.workloads[who.workload]
	if w == nil {
		return nil, nil
	}
	return tx.use(w), w.Pod(who.pod)
}

func fromReport(r *ledgerpb.Report) state.Report {
	report := state.Report{
		Handlers: r.GetHandlers(), Stopping: r.GetStopping(), StoppingFor: time.Duration(r.GetStoppingFor()),
		Gauge: int(r.GetGauge()), GaugeIdle: r.GetGaugeIdle(),
		LongestStep: time.Duration(r.GetLongestStep()), LongestCheckpoint: time.Duration(r.GetLongestCheckpoint()),
	}
	for _, loss := range r.GetLosses() {
		report.Losses = append(report.Losses, state.Loss{Run: loss.GetRun(), Epoch: loss.GetEpoch(), Kind: state.LossKind(loss.GetKind())})
	}
	return report
}

func noticeItem(w *workload, n state.Notice, now time.Time) *ledgerpb.Item {
	switch {
	case n.Assigned != nil:
		return &ledgerpb.Item{Item: &ledgerpb.Item_Assignment{Assignment: assignment(n.Assigned)}}
	case n.Released != nil:
		return &ledgerpb.Item{Item: &ledgerpb.Item_Release{Release: &ledgerpb.Release{
			Run: n.Released.Run, Epoch: n.Released.Epoch, Why: string(n.Released.Why),
		}}}
	default:
		return &ledgerpb.Item{Item: &ledgerpb.Item_Pod{Pod: podState(w, n.Pod, now)}}
	}
}

// attachInput saves the sidecar a read of a small input that this transaction has stored.
func (tx *txn) attachInput(w *workload, s *session, a *ledgerpb.Assignment) {
	if a != nil && s.outbox.Len() < slowBacklog {
		place := store.Place{Key: store.Key{Workload: w.id, Run: a.GetRun()}, Part: run.PartInput}
		a.Input, a.HasInput = tx.written[place].Whole()
	}
}

func assignment(a *state.Assignment) *ledgerpb.Assignment {
	return &ledgerpb.Assignment{Run: a.Run, Epoch: a.Epoch, Handler: a.Handler, Event: toJSON(a)}
}

func podState(w *workload, p *state.Pod, now time.Time) *ledgerpb.PodState {
	state := &ledgerpb.PodState{
		Phase: string(p.Phase), Reason: string(p.Reason),
		Lease: int64(w.Policy.Lease), Heartbeat: int64(w.Heartbeat()), MaxRuns: int64(w.Policy.MaxPerPod),
	}
	if p.Phase != run.Accepting {
		state.DrainingFor = int64(now.Sub(p.Began))
	}
	if !p.Cutoff.IsZero() {
		state.Terminating, state.CutoffIn = true, int64(p.Cutoff.Sub(now))
	}
	return state
}

// toJSON is for our own plain structs, which cannot fail to marshal.
func toJSON(value any) []byte {
	data, _ := json.Marshal(value) //nolint:errchkjson // See above.
	return data
}
