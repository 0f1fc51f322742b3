package server

import (
	"context"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"
)

// standby forwards connections to the active ledger, so that a Service may lead to either.
// It sees only TLS.
type standby struct {
	mu sync.Mutex
	// leader is the active ledger's addresses, one for each listener, or empty.
	leader string
	// pipes end when the leader changes.
	pipes context.Context //nolint:containedctx // As above.
	cut   context.CancelFunc
}

// StandBy forwards new connections to the ledger that has these Addresses, or to none if they are
// empty. It reports whether that is a change.
func (s *Server) StandBy(leader string) (changed bool) { return s.standby.follow(leader) }

func (s *standby) follow(leader string) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if leader == s.leader {
		return false
	}
	if s.cut != nil {
		s.cut()
	}
	s.leader = leader
	s.pipes, s.cut = context.WithCancel(context.Background())
	return true
}

func (s *standby) target(port int) (context.Context, string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if addresses := strings.Fields(s.leader); port < len(addresses) {
		return s.pipes, addresses[port]
	}
	return nil, ""
}

// Addresses says where other ledgers reach these listeners.
func (l Listeners) Addresses(host string) string {
	var addresses []string
	for _, listener := range []net.Listener{l.Pods, l.Controller, l.Runs} {
		addresses = append(addresses, net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)))
	}
	return strings.Join(addresses, " ")
}

func (l Listeners) behind(s *standby) Listeners {
	l.Pods, l.Controller, l.Runs = forwarder{l.Pods, s, 0}, forwarder{l.Controller, s, 1}, forwarder{l.Runs, s, 2}
	return l
}

// forwarder is a listener that passes each connection on to the active ledger, if that is another, and accepts it
// otherwise.
type forwarder struct {
	net.Listener
	standby *standby
	port    int
}

func (f forwarder) Accept() (net.Conn, error) {
	for {
		conn, err := f.Listener.Accept()
		ctx, target := f.standby.target(f.port)
		if err != nil || target == "" {
			return conn, err
		}
		go pipe(ctx, conn, target)
	}
}

func pipe(ctx context.Context, client net.Conn, target string) {
	defer client.Close()
	leader, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer leader.Close()
	ctx, done := context.WithCancel(ctx)
	defer done()
	for to, from := range map[net.Conn]net.Conn{leader: client, client: leader} {
		go func() {
			defer done()
			_, _ = io.Copy(to, from)
		}()
	}
	<-ctx.Done()
}
