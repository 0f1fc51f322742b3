package agentdrain

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// Event is an item of a run's stream.
type Event struct {
	Kind EventKind
	// Cursor resumes the stream after this event.
	Cursor string
	Data   []byte
}

// EventKind says what an Event's data is.
type EventKind string

// The values of EventKind.
const (
	// Data is what the run emitted.
	Data EventKind = "data"
	// Reset says that a step is being repeated. Its data is a cursor: discard the events after that.
	Reset EventKind = "reset"
	// End is the last event. Its data is the run's Info, as JSON.
	End EventKind = "end"
)

// Follow yields a run's events after a cursor, or from the start if that is empty, on any pod.
// It goes on through handoffs and outages until End, an error, or this agent's shutdown.
func (a *Agent) Follow(ctx context.Context, id, cursor string) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ctx, cancel := a.untilShutdown(ctx)
		defer cancel()
		err := a.client.retry(ctx, func() error {
			stream, err := a.client.open(ctx, http.MethodGet, runPath(id, "events", url.Values{"after": {cursor}}), nil, nil)
			if err != nil {
				return err
			}
			defer stream.Body.Close()
			for frames := bufio.NewReader(stream.Body); ; {
				event, err := readEvent(frames)
				if err != nil {
					return unreachable(err)
				}
				if cursor = event.Cursor; !yield(event, nil) || event.Kind == End {
					return nil
				}
			}
		})
		if err != nil {
			yield(Event{}, err)
		}
	}
}

func readEvent(frames *bufio.Reader) (Event, error) {
	header, err := frames.ReadString('\n')
	if err != nil {
		return Event{}, err
	}
	kind, rest, _ := strings.Cut(header, " ")
	cursor, rest, _ := strings.Cut(rest, " ")
	size, err := strconv.ParseUint(strings.TrimSpace(rest), 10, 24)
	if err != nil {
		return Event{}, fmt.Errorf("reading an event: %w", err)
	}
	event := Event{Kind: EventKind(kind), Cursor: cursor, Data: make([]byte, size)}
	_, err = io.ReadFull(frames, event.Data)
	return event, err
}

// ServeEvents answers a request with a run's stream as server-sent events, from its
// Last-Event-ID. The response ends when this agent shuts down, and a browser resumes it on another pod.
func (a *Agent) ServeEvents(w http.ResponseWriter, r *http.Request, id string) {
	ctx, cancel := a.untilShutdown(r.Context())
	defer cancel()
	after := url.Values{"after": {cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"))}}
	var stream *http.Response
	// A browser never reconnects after an error status, so an outage is waited out.
	err := a.client.retry(ctx, func() (err error) {
		stream, err = a.client.open(ctx, http.MethodGet, runPath(id, "events", after), nil, http.Header{"Accept": {"text/event-stream"}}) //nolint:bodyclose // Below.
		return err
	})
	if err != nil && ctx.Err() == nil {
		WriteError(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")
	w.Header().Set("Connection", "close")
	if err == nil {
		defer stream.Body.Close()
		_, _ = io.CopyBuffer(flusher{w}, stream.Body, make([]byte, 4<<10))
	}
}

type flusher struct{ w http.ResponseWriter }

func (f flusher) Write(data []byte) (int, error) {
	n, err := f.w.Write(data)
	return n, cmp.Or(err, http.NewResponseController(f.w).Flush())
}

func (a *Agent) untilShutdown(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(a.life, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
