package stack

import (
	"bytes"
	"context"
	"flag"
	"io"
	"net"
	"time"
)

var distance = flag.Duration("distance", 0, "a delay on each of Postgres's replies, as from a server across a network")

// reach returns the address at which the ledger and the peers find a server.
func reach(s *Scope, server string) string {
	if *distance == 0 {
		return server
	}
	listener := s.Listen()
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relayLate(client, server)
		}
	}()
	return listener.Addr().String()
}

// relayLate holds back each piece of a reply for the same time, so it limits no rate.
func relayLate(client net.Conn, address string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
	if err != nil {
		return
	}
	onTheWay := make(line, 1024)
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	go func() {
		_, _ = io.Copy(onTheWay, server)
		close(onTheWay)
	}()
	for piece := range onTheWay {
		time.Sleep(time.Until(piece.due))
		_, _ = client.Write(piece.data)
	}
}

type latePiece struct {
	data []byte
	due  time.Time
}

type line chan latePiece

func (l line) Write(data []byte) (int, error) {
	l <- latePiece{bytes.Clone(data), time.Now().Add(*distance)}
	return len(data), nil
}
