package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/wire"
)

const (
	// maxBacklog ends the session of a sidecar that has stopped reading. It loses nothing by it.
	maxBacklog = 1 << 18
	// Past slowBacklog, its assignments carry no inputs.
	slowBacklog = 256
)

// session is a sidecar's stream. Only the engine touches its workload and pod.
type session struct {
	workload *workload
	pod      *run.Pod
	outbox   *wire.Outbox[*wire.Item]
	end      context.CancelCauseFunc
	// gone is closed once the pod is. It gets no other session, so this one first empties its outbox.
	gone chan struct{}

	opened time.Time
	// heardAfter is the time from opened to the latest message. While the ledger itself keeps
	// the stream waiting, queueing is set, and the heartbeats behind are taken on trust.
	heardAfter atomic.Int64
	queueing   atomic.Bool
}

func (s *session) lastHeard(now time.Time) time.Time {
	if s.queueing.Load() {
		return now
	}
	return s.opened.Add(time.Duration(s.heardAfter.Load()))
}

// Session implements wire.LedgerServer.
func (a *podAPI) Session(stream wire.Ledger_SessionServer) error {
	ctx, end := context.WithCancelCause(stream.Context())
	defer end(nil)
	e, who, err := a.ledger.authenticate(ctx)
	if err != nil {
		return err
	}
	s := &session{outbox: wire.NewOutbox[*wire.Item](), end: end, gone: make(chan struct{}), opened: time.Now()}
	defer func() { _ = e.post(context.WithoutCancel(ctx), s.disconnect) }()
	if _, err := ask(ctx, e, func(tx *txn) (struct{}, error) { return struct{}{}, s.connect(tx, who) }); err != nil {
		return unavailable(err)
	}
	go func() { end(s.receive(ctx, e, who, stream)) }()
	go func() { end(s.send(ctx, stream)) }()
	select {
	case <-e.stopped:
		return unavailable(errUnavailable)
	case <-ctx.Done():
		return unavailable(context.Cause(ctx))
	}
}

func (s *session) connect(tx *txn, who caller) error {
	w, p := tx.podOf(who)
	if p == nil {
		return errUnknownPod
	}
	if old := tx.sessions[p.UID]; old != nil {
		old.end(errors.New("the sidecar has opened another session"))
	}
	s.workload, s.pod, tx.sessions[p.UID] = w, p, s
	welcome := &wire.Welcome{Pod: podState(w, p, tx.now)}
	for _, r := range w.Connect(p, tx.now) {
		welcome.Owned = append(welcome.Owned, assignment(r.Assignment()))
	}
	// Nothing is sent before the commit. Notices of this transaction follow, and repeat it at worst.
	s.outbox.Put(&wire.Item{Item: &wire.Item_Welcome{Welcome: welcome}})
	return nil
}

func (s *session) disconnect(tx *txn) {
	if s.pod != nil && tx.sessions[s.pod.UID] == s {
		delete(tx.sessions, s.pod.UID)
		s.workload.Disconnect(s.pod)
	}
}

func (s *session) send(ctx context.Context, stream wire.Ledger_SessionServer) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.outbox.Ready():
		case <-s.gone:
			if s.outbox.Len() == 0 {
				return errUnknownPod
			}
		}
		// An empty message answers a heartbeat, so that the sidecar can tell a dead ledger.
		if err := stream.Send(&wire.Down{Items: s.outbox.Take()}); err != nil {
			return err
		}
	}
}

func (s *session) receive(ctx context.Context, e *engine, who caller, stream wire.Ledger_SessionServer) error {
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

func (s *session) take(ctx context.Context, e *engine, who caller, up *wire.Up) error {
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
		replies := make([]*wire.Item, len(calls))
		for i, c := range calls {
			replies[i] = &wire.Item{Item: &wire.Item_Reply{Reply: tx.execute(c)}}
		}
		if len(replies) > 0 {
			tx.then(func() { s.outbox.Put(replies...) })
		}
	})
}

// podOf returns a nil pod if the caller is gone.
func (tx *txn) podOf(who caller) (*workload, *run.Pod) {
	w := tx.workloads[who.workload]
	if w == nil {
		return nil, nil
	}
	return tx.use(w), w.Pod(who.pod)
}

func fromReport(r *wire.Report) run.Report {
	report := run.Report{
		Handlers: r.GetHandlers(), Stopping: r.GetStopping(), StoppingFor: time.Duration(r.GetStoppingFor()),
		Gauge: int(r.GetGauge()), GaugeIdle: r.GetGaugeIdle(),
		LongestStep: time.Duration(r.GetLongestStep()), LongestCheckpoint: time.Duration(r.GetLongestCheckpoint()),
	}
	for _, loss := range r.GetLosses() {
		report.Losses = append(report.Losses, run.Loss{Run: loss.GetRun(), Epoch: loss.GetEpoch(), Kind: run.LossKind(loss.GetKind())})
	}
	return report
}

func noticeItem(w *workload, n run.Notice, now time.Time) *wire.Item {
	switch {
	case n.Assigned != nil:
		return &wire.Item{Item: &wire.Item_Assignment{Assignment: assignment(n.Assigned)}}
	case n.Released != nil:
		return &wire.Item{Item: &wire.Item_Release{Release: &wire.Release{
			Run: n.Released.Run, Epoch: n.Released.Epoch, Why: string(n.Released.Why),
		}}}
	default:
		return &wire.Item{Item: &wire.Item_Pod{Pod: podState(w, n.Pod, now)}}
	}
}

// attachInput saves the sidecar a read of a small input that this transaction has stored.
func (tx *txn) attachInput(w *workload, s *session, a *wire.Assignment) {
	if a != nil && s.outbox.Len() < slowBacklog {
		place := store.Place{Key: store.Key{Workload: w.id, Run: a.GetRun()}, Part: run.PartInput}
		a.Input, a.HasInput = tx.written[place].Whole()
	}
}

func assignment(a *run.Assignment) *wire.Assignment {
	return &wire.Assignment{Run: a.Run, Epoch: a.Epoch, Handler: a.Handler, Event: toJSON(a)}
}

func podState(w *workload, p *run.Pod, now time.Time) *wire.PodState {
	state := &wire.PodState{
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
