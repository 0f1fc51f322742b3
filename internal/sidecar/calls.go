package sidecar

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/loopback"
)

const (
	// streamBudget bounds the memory of one stream's unanswered calls, each of which costs its
	// body and a goroutine. Only an outage fills it, and the SDK then repeats the rest.
	streamBudget = 32 << 20
	callOverhead = 8 << 10
	queuedFrames = 256
)

var errStreamFull = run.Errorf(run.CodeUnavailable, "too many of this process's calls are waiting for the ledger")

// serveCalls carries the small calls of all a process's runs on one connection, so that those
// which come together share their system calls.
func (s *Sidecar) serveCalls(w http.ResponseWriter, r *http.Request) error {
	if !strings.EqualFold(r.Header.Get("Upgrade"), loopback.CallsUpgrade) {
		return run.Errorf(run.CodeInvalid, "a call stream needs the header Upgrade: %s", loopback.CallsUpgrade)
	}
	w.Header().Set("Connection", "Upgrade")
	w.Header().Set("Upgrade", loopback.CallsUpgrade)
	w.WriteHeader(http.StatusSwitchingProtocols)
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	ctx, end := context.WithCancel(r.Context())
	defer end()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	replies := make(chan []byte, queuedFrames)
	go func() {
		defer end()
		writeFrames(ctx, bufio.NewWriter(conn), replies)
	}()
	if err := s.answerFrames(ctx, buffered, replies); ledgerpb.Refuse(err) != nil {
		_, _ = conn.Write(loopback.ReplyFrame(0, nil, err))
	}
	return nil
}

func (s *Sidecar) answerFrames(ctx context.Context, from io.Reader, replies chan<- []byte) error {
	answer := func(tag uint64, reply *ledgerpb.Reply, err error) {
		select {
		case replies <- loopback.ReplyFrame(tag, reply, err):
		case <-ctx.Done():
		}
	}
	for frames, budget := loopback.NewCallReader(from), semaphore.NewWeighted(streamBudget); ; {
		frame, err := frames.Next()
		if err != nil {
			return err
		}
		cost := int64(callOverhead + len(frame.Target) + len(frame.Body))
		if !budget.TryAcquire(cost) {
			answer(frame.Tag, nil, errStreamFull)
			continue
		}
		go func() {
			defer budget.Release(cost)
			reply, err := s.performFrame(ctx, frame)
			answer(frame.Tag, reply, err)
		}()
	}
}

func (s *Sidecar) performFrame(ctx context.Context, frame loopback.CallFrame) (*ledgerpb.Reply, error) {
	id, verb, query, err := frame.Route()
	if err != nil {
		return nil, err
	}
	return s.perform(id, verb, query, func(call *ledgerpb.Call) (*ledgerpb.Reply, time.Duration, error) {
		return s.forwardSmall(ctx, call, frame.Body)
	})
}

func writeFrames(ctx context.Context, to *bufio.Writer, frames <-chan []byte) {
	for len(frames) > 0 || to.Flush() == nil {
		select {
		case frame := <-frames:
			_, _ = to.Write(frame)
		case <-ctx.Done():
			return
		}
	}
}
