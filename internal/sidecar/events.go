package sidecar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/ledger/podrpc"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/loopback"
)

const (
	maxFollowers = 2000
	// A follower that takes nothing for this long is dropped. It can resume from its cursor.
	stalledFollower = 30 * time.Second
	// Proxies close a stream that is silent for a minute.
	keepAlive = 15 * time.Second
)

type refusedEvents struct {
	claim
	*run.Error
}

// serveEmit stores the events of any of a process's runs, so that one request serves them all.
func (s *Sidecar) serveEmit(w http.ResponseWriter, r *http.Request) error {
	if r.ContentLength > loopback.MaxEmitBody {
		return loopback.ErrEmitTooLarge
	}
	if r.ContentLength < 0 || r.ContentLength > ledgerpb.InlineLimit {
		release, err := s.uploads.take(r.Context())
		if err != nil {
			return err
		}
		defer release()
	}
	body, err := readUpTo(r.Body, r.ContentLength, loopback.MaxEmitBody+1)
	if err != nil {
		return err
	}
	calls, err := loopback.ParseEvents(body)
	if err != nil {
		return err
	}
	replies, _, err := s.link.call(r.Context(), calls...)
	if err != nil {
		return err
	}
	refused := []refusedEvents{}
	for i, reply := range replies {
		if refusal, ok := errors.AsType[*run.Error](reply.GetRefusal().Err()); ok {
			refused = append(refused, refusedEvents{claim{calls[i].GetRun(), calls[i].GetEpoch()}, refusal})
		}
	}
	loopback.WriteJSON(w, http.StatusOK, map[string]any{"refused": refused})
	return nil
}

// follower writes a run's events to one client.
type follower struct {
	mu      sync.Mutex
	w       http.ResponseWriter
	sse     bool
	request *ledgerpb.FollowRequest
	begun   bool
}

func (s *Sidecar) serveFollow(w http.ResponseWriter, r *http.Request) error {
	defer s.followers.Add(-1)
	if s.followers.Add(1) > maxFollowers {
		return run.Errorf(run.CodeRefused, "this pod has %d followers, which is the limit", maxFollowers)
	}
	f := &follower{w: w, sse: strings.Contains(r.Header.Get("Accept"), "text/event-stream"), request: &ledgerpb.FollowRequest{
		Run: r.PathValue("id"), After: strings.ToValidUTF8(cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after")), "?"),
	}}
	session, err := s.sessionFor(r)
	if err != nil {
		return err
	}
	defer f.keepAlive(r.Context())()
	for {
		err := f.relay(r.Context(), session.client)
		if refusal := ledgerpb.Refuse(err); !f.begun {
			return err
		} else if err == nil || refusal != nil && refusal.GetCode() != string(run.CodeUnavailable) {
			return nil
		}
		// The client's stream outlasts the ledger's: go on from the last cursor.
		select {
		case <-session.ended:
		case <-time.After(maxBackoff):
		case <-r.Context().Done():
		}
		if session, _ = s.link.await(r.Context()); r.Context().Err() != nil {
			return nil
		}
	}
}

// relay returns nil when the run has ended or the client has gone.
func (f *follower) relay(ctx context.Context, client podrpc.LedgerClient) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := client.Follow(ctx, f.request)
	for err == nil {
		var page *ledgerpb.Events
		page, err = stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err = cmp.Or(err, page.GetRefusal().Err()); err == nil && !f.write(f.encode(page.GetEvents())) {
			return nil
		}
	}
	return err
}

func (f *follower) encode(events []*ledgerpb.Event) (text []byte) {
	for _, event := range events {
		f.request = &ledgerpb.FollowRequest{Run: f.request.GetRun(), After: event.GetCursor()}
		if !f.sse {
			text = append(fmt.Appendf(text, "%s %s %d\n", event.GetKind(), event.GetCursor(), len(event.GetData())), event.GetData()...)
			continue
		}
		if event.GetKind() != ledgerpb.EventData {
			text = fmt.Appendf(text, "event: %s\n", event.GetKind())
		}
		// No line of the user's may read as a field.
		data := lineBreaks.Replace(string(event.GetData()))
		text = fmt.Appendf(text, "id: %s\ndata: %s\n\n", event.GetCursor(), data)
	}
	return text
}

var lineBreaks = strings.NewReplacer("\r\n", "\ndata: ", "\r", "\ndata: ", "\n", "\ndata: ")

func (f *follower) write(text []byte) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.begun {
		f.begun = true
		f.w.Header().Set("Content-Type", "application/octet-stream")
		if f.sse {
			f.w.Header().Set("Content-Type", "text/event-stream")
			text = append([]byte("retry: 250\n\n"), text...)
		}
	}
	return f.flush(text)
}

func (f *follower) flush(text []byte) bool {
	control := http.NewResponseController(f.w)
	_ = control.SetWriteDeadline(time.Now().Add(stalledFollower))
	_, err := f.w.Write(text)
	return err == nil && control.Flush() == nil && control.SetWriteDeadline(time.Time{}) == nil
}

// keepAlive writes a comment now and then to a quiet SSE stream, until stop returns.
func (f *follower) keepAlive(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var timer *time.Timer
	f.mu.Lock()
	defer f.mu.Unlock()
	timer = time.AfterFunc(keepAlive, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if ctx.Err() == nil && f.sse && f.begun && f.flush([]byte(":\n\n")) {
			timer.Reset(keepAlive)
		}
	})
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		cancel()
		timer.Stop()
	}
}
