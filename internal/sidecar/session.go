package sidecar

import (
	"context"
	"sync"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/ledger/podrpc"
)

// session is one stream to the ledger, shared by all the pod's small calls.
type session struct {
	client podrpc.LedgerClient
	outbox *ledgerpb.Outbox[*ledgerpb.Call]
	ended  chan struct{}

	mu      sync.Mutex
	waiting map[uint64]chan *ledgerpb.Reply
}

func newSession(client podrpc.LedgerClient) *session {
	return &session{
		client: client, outbox: ledgerpb.NewOutbox[*ledgerpb.Call](),
		ended: make(chan struct{}), waiting: map[uint64]chan *ledgerpb.Reply{},
	}
}

// call returns the replies, which come in the order of the calls, or nil if the session or ctx ends first.
func (s *session) call(ctx context.Context, calls []*ledgerpb.Call) []*ledgerpb.Reply {
	answered := make(chan *ledgerpb.Reply, len(calls))
	s.mu.Lock()
	for _, call := range calls {
		s.waiting[call.GetId()] = answered
	}
	s.mu.Unlock()
	s.outbox.Put(calls...)
	replies := make([]*ledgerpb.Reply, len(calls))
	for i := range replies {
		select {
		case replies[i] = <-answered:
		case <-s.ended:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
	return replies
}

func (s *session) receive(down *ledgerpb.Down, p *pod) {
	for _, item := range down.GetItems() {
		reply := item.GetReply()
		if reply == nil {
			p.receive(item)
			continue
		}
		s.mu.Lock()
		if answered := s.waiting[reply.GetId()]; answered != nil {
			answered <- reply
			delete(s.waiting, reply.GetId())
		}
		s.mu.Unlock()
	}
}

// send returns when the stream breaks. Its receiver learns why.
func (s *session) send(ctx context.Context, stream podrpc.Ledger_SessionClient, p *pod) {
	heartbeat := time.NewTimer(0)
	defer heartbeat.Stop()
	for {
		up := &ledgerpb.Up{}
		select {
		case <-ctx.Done():
			return
		case <-s.outbox.Ready():
			if up.Calls = s.outbox.Take(); len(up.GetCalls()) == 0 {
				continue
			}
		case <-p.reportDue:
			up.Report = p.report()
		case <-heartbeat.C:
			up.Report = p.report()
			heartbeat.Reset(p.heartbeatInterval())
		}
		if stream.Send(up) != nil {
			return
		}
	}
}
