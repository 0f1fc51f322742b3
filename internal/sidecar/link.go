package sidecar

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	grpcbackoff "google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/ledger/podrpc"
)

const (
	firstBackoff = 20 * time.Millisecond
	maxBackoff   = time.Second
	// A Service may still lead to a ledger that is gone or frozen, so a dial soon gives up.
	dialTimeout = 600 * time.Millisecond
	// The ledger answers every heartbeat, so this much silence means that it is gone.
	silenceLimit = 3 * time.Second
)

// link keeps a session open with the ledger.
type link struct {
	address  string
	tls      *tls.Config
	pod      *pod
	log      *slog.Logger
	lastCall atomic.Uint64
	token    token

	mu      sync.Mutex
	session *session
	// opened is closed when there is a session.
	opened chan struct{}
}

func newLink(address string, config *tls.Config, readToken func() (string, error), p *pod, log *slog.Logger) *link {
	return &link{address: address, tls: config, token: token{read: readToken}, pod: p, log: log, opened: make(chan struct{})}
}

// await returns the session, once there is one.
func (l *link) await(ctx context.Context) (*session, error) {
	for {
		l.mu.Lock()
		s, opened := l.session, l.opened
		l.mu.Unlock()
		if s != nil {
			return s, nil
		}
		select {
		case <-opened:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// call repeats calls, session after session, until all are answered. It also returns how long
// the last try took.
func (l *link) call(ctx context.Context, calls ...*ledgerpb.Call) ([]*ledgerpb.Reply, time.Duration, error) {
	for _, call := range calls {
		call.Id = l.lastCall.Add(1)
	}
	for {
		s, err := l.await(ctx)
		if err != nil {
			return nil, 0, err
		}
		began := time.Now()
		if replies := s.call(ctx, calls); replies != nil {
			return replies, time.Since(began), nil
		}
		if ctx.Err() != nil {
			return nil, 0, ctx.Err()
		}
	}
}

func (l *link) maintain(ctx context.Context) {
	go l.pod.abandonUnclaimed(ctx)
	var lastProblem string
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		welcomed, err := l.connect(ctx, dialTimeout+backoff)
		if ctx.Err() != nil {
			return
		}
		if welcomed {
			backoff, lastProblem = firstBackoff, ""
		}
		if status.Code(err) == codes.Unauthenticated {
			l.token.forget()
		}
		if problem := status.Convert(err).Message(); problem != lastProblem {
			l.log.Warn("No session with the ledger; checkpoints wait", "error", problem)
			lastProblem = problem
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(backoff/2 + rand.N(backoff/2)): //nolint:gosec // Jitter.
		}
	}
}

var errSilence = errors.New("the ledger has gone silent")

// connect runs one session, on a connection of its own: the last may lead to a dead node.
func (l *link) connect(ctx context.Context, patience time.Duration) (welcomed bool, err error) {
	address, err := resolve(ctx, l.address)
	if err != nil {
		return false, err
	}
	conn, err := grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(credentials.NewTLS(l.tls)), grpc.WithPerRPCCredentials(&l.token),
		grpc.WithConnectParams(grpc.ConnectParams{MinConnectTimeout: patience, Backoff: grpcbackoff.Config{BaseDelay: patience, MaxDelay: patience}}),
		grpc.WithNoProxy(), grpc.WithDisableRetry(), grpc.WithIdleTimeout(0),
		grpc.WithStaticStreamWindowSize(podrpc.DownWindow), grpc.WithStaticConnWindowSize(4*ledgerpb.Window),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(podrpc.MaxMessage)))
	if err != nil {
		return false, err
	}
	defer conn.Close()
	ctx, end := context.WithCancelCause(ctx)
	s := newSession(podrpc.NewLedgerClient(conn))
	defer func() {
		l.publish(nil)
		l.pod.update(func() { l.pod.connected = false })
		end(err)
		close(s.ended)
		err = context.Cause(ctx)
	}()
	watchdog := time.AfterFunc(silenceLimit, func() { end(errSilence) })
	defer watchdog.Stop()
	stream, err := s.client.Session(ctx)
	if err != nil {
		return false, err
	}
	for {
		down, err := stream.Recv()
		if err != nil {
			return welcomed, err
		}
		watchdog.Reset(silenceLimit)
		s.receive(down, l.pod)
		if !welcomed {
			welcomed = true
			l.log.Info("Connected to the ledger")
			go s.send(ctx, stream, l.pod)
			go l.token.keepFresh(ctx, s.client)
			l.publish(s)
		}
	}
}

// resolve comes before the dial, so that slow DNS does not use up its short timeout.
func resolve(ctx context.Context, address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", err
	}
	ips, err := net.DefaultResolver.LookupHost(ctx, host)
	if err != nil {
		return "", err
	}
	return net.JoinHostPort(ips[0], port), nil
}

func (l *link) publish(s *session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s != nil {
		close(l.opened)
	} else if l.session != nil {
		l.opened = make(chan struct{})
	}
	l.session = s
}
