package testbed

import (
	"context"
	"net"
	"sync"
)

// Relay is a fixed address in front of a server that may restart, and a place to break the network.
type Relay struct {
	listener net.Listener

	mu     sync.Mutex
	target string
	// frozen and muted hold back all bytes, and those from the server.
	frozen, muted bool
	thawed        *sync.Cond
	conns         map[net.Conn]struct{}
	sent          int
}

// NewRelay listens on a free port until the test ends.
func NewRelay(t T, target string) *Relay {
	r := &Relay{listener: listen(t), target: target, conns: map[net.Conn]struct{}{}}
	r.thawed = sync.NewCond(&r.mu)
	t.Cleanup(r.Close)
	go func() {
		for {
			client, err := r.listener.Accept()
			if err != nil {
				return
			}
			go r.serve(client)
		}
	}()
	return r
}

// Address is where clients connect.
func (r *Relay) Address() string { return r.listener.Addr().String() }

// Target is the server's own address, for a benchmark that should not time the relay.
func (r *Relay) Target() (target string) {
	r.set(func() { target = r.target })
	return target
}

// Sent counts the bytes that clients have sent.
func (r *Relay) Sent() (sent int) {
	r.set(func() { sent = r.sent })
	return sent
}

// Point sends new connections to another server.
func (r *Relay) Point(target string) { r.set(func() { r.target = target }) }

// Freeze lets nothing through and closes nothing, like a lost node.
func (r *Relay) Freeze() { r.set(func() { r.frozen = true }) }

// Mute lets requests through and holds their replies.
func (r *Relay) Mute() { r.set(func() { r.muted = true }) }

// Thaw undoes Freeze and Mute.
func (r *Relay) Thaw() { r.set(func() { r.frozen, r.muted = false, false }) }

// Cut closes every connection, losing what was held back, and thaws.
func (r *Relay) Cut() {
	r.set(func() {
		for conn := range r.conns {
			_ = conn.Close()
		}
		clear(r.conns)
		r.frozen, r.muted = false, false
	})
}

// Close cuts the relay for good.
func (r *Relay) Close() {
	_ = r.listener.Close()
	r.Cut()
}

func (r *Relay) set(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.thawed.Broadcast()
}

func (r *Relay) serve(client net.Conn) {
	var target string
	r.set(func() { target, r.conns[client] = r.target, struct{}{} })
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", target)
	if err != nil {
		_ = client.Close()
		return
	}
	r.set(func() { r.conns[server] = struct{}{} })
	go r.copy(server, client, false)
	r.copy(client, server, true)
}

func (r *Relay) copy(to, from net.Conn, reply bool) {
	defer r.set(func() {
		_ = to.Close()
		delete(r.conns, to)
	})
	buffer := make([]byte, 64<<10)
	for {
		n, readErr := from.Read(buffer)
		r.mu.Lock()
		for r.frozen || r.muted && reply {
			r.thawed.Wait()
		}
		if !reply {
			r.sent += n
		}
		r.mu.Unlock()
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}
