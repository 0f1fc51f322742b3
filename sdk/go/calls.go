package agentdrain

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// maxFrame bounds the target and the body of a call that travels in the call stream.
const maxFrame = 32 << 10

// callStream carries the small calls of all the process's runs on one connection. What is
// queued during one write leaves together in the next.
type callStream struct {
	// life ends when the connection does, with the reason as its cause.
	life   context.Context //nolint:containedctx // See above.
	end    context.CancelCauseFunc
	queued chan struct{}

	mu      sync.Mutex
	unsent  []byte
	lastTag uint64
	waiting map[uint64]chan reply
}

// stream returns the open call stream, or one that is opening.
func (c *client) stream() *callStream {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls == nil || c.calls.life.Err() != nil {
		s := &callStream{queued: make(chan struct{}, 1), waiting: map[uint64]chan reply{}}
		s.life, s.end = context.WithCancelCause(context.Background())
		go func() { s.end(s.serve(c)) }()
		c.calls = s
	}
	return c.calls
}

// hangUp closes the client's connections. A later call opens another.
func (c *client) hangUp() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls != nil {
		c.calls.end(unreachable(io.ErrClosedPipe))
	}
	c.http.CloseIdleConnections()
}

func (s *callStream) call(ctx context.Context, target string, body []byte) (reply, error) {
	if ctx.Err() != nil {
		return reply{}, unreachable(ctx.Err())
	}
	answered := make(chan reply, 1)
	s.mu.Lock()
	s.lastTag++
	s.waiting[s.lastTag] = answered
	s.unsent = append(fmt.Appendf(s.unsent, "%d %s %d\n", s.lastTag, target, len(body)), body...)
	s.mu.Unlock()
	select {
	case s.queued <- struct{}{}:
	default:
	}
	select {
	case answer := <-answered:
		return answer, nil
	case <-s.life.Done():
		// A run must hear a "stop" that arrived just before the end.
		if len(answered) > 0 {
			return <-answered, nil
		}
		return reply{}, context.Cause(s.life)
	case <-ctx.Done():
		return reply{}, unreachable(ctx.Err())
	}
}

func (s *callStream) serve(c *client) error {
	response, err := c.open(s.life, http.MethodPost, "/v1/calls", nil, http.Header{"Connection": {"Upgrade"}, "Upgrade": {"agentdrain-calls"}})
	if err != nil {
		return err
	}
	context.AfterFunc(s.life, func() { _ = response.Body.Close() })
	conn, upgraded := response.Body.(io.ReadWriter)
	if !upgraded {
		return &Error{Message: c.base + " answered " + response.Status + ", and not as a sidecar would", Status: http.StatusBadGateway}
	}
	go func() { s.end(unreachable(s.send(conn))) }()
	return unreachable(s.receive(bufio.NewReader(conn)))
}

func (s *callStream) send(to io.Writer) error {
	for frames := []byte(nil); ; {
		select {
		case <-s.queued:
		case <-s.life.Done():
			return s.life.Err()
		}
		s.mu.Lock()
		frames, s.unsent = s.unsent, frames[:0]
		s.mu.Unlock()
		if _, err := to.Write(frames); err != nil {
			return err
		}
	}
}

func (s *callStream) receive(from *bufio.Reader) error {
	for {
		tag, answer, err := readReply(from)
		if err != nil {
			return err
		}
		s.mu.Lock()
		if answered := s.waiting[tag]; answered != nil {
			answered <- answer
			delete(s.waiting, tag)
		}
		s.mu.Unlock()
	}
}

func readReply(from *bufio.Reader) (uint64, reply, error) {
	line, err := from.ReadSlice('\n')
	if err != nil {
		return 0, reply{}, err
	}
	if fields := strings.Fields(string(line)); len(fields) == 4 {
		tag, tagErr := strconv.ParseUint(fields[0], 10, 64)
		status, statusErr := strconv.Atoi(fields[1])
		size, sizeErr := strconv.ParseUint(fields[3], 10, 25)
		if cmp.Or(tagErr, statusErr, sizeErr) == nil {
			answer := reply{status: status, idempotencyKey: fields[2], body: make([]byte, size)}
			_, err := io.ReadFull(from, answer.body)
			return tag, answer, err
		}
	}
	return 0, reply{}, fmt.Errorf("%.80q does not begin a reply", line)
}
