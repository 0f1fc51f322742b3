//go:build unix

package local

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"
)

const anyPort = "127.0.0.1:0"

// listen refuses any address but loopback, since nothing here asks who is calling.
func (p *Pod) listen(ctx context.Context, addresses ...string) (listeners []net.Listener, err error) {
	for _, address := range addresses {
		resolved, err := net.ResolveTCPAddr("tcp", address)
		if err == nil && !resolved.IP.IsLoopback() {
			err = fmt.Errorf("%s is not a loopback address, and whoever reaches it can read every run", address)
		}
		if err != nil {
			return nil, err
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(resolved.IP.String(), strconv.Itoa(resolved.Port)))
		if err != nil {
			return nil, err
		}
		p.closers = append(p.closers, func() error { _ = listener.Close(); return nil })
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

// noPort stands in for a port that only a cluster needs, so that local mode does not open it.
type noPort struct {
	closed chan struct{}
	once   sync.Once
}

func newNoPort() *noPort { return &noPort{closed: make(chan struct{})} }

func (n *noPort) Accept() (net.Conn, error) {
	<-n.closed
	return nil, net.ErrClosed
}

func (n *noPort) Close() error {
	n.once.Do(func() { close(n.closed) })
	return nil
}

func (*noPort) Addr() net.Addr { return &net.TCPAddr{} }
