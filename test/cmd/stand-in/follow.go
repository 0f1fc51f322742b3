package main

import (
	"context"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tmaxmax/go-sse"
)

// followed is what the browser saw.
type followed struct {
	Connections, Resets int
	// Received has every token, and Shown those that no reset took back.
	Received, Shown []string
	Ended           bool

	cursors []string
}

// follow leaves reconnecting, with Last-Event-ID, to the library. Like a browser, it gives up at an error status.
func (s *standIn) follow(id string) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.agentURL+"/runs/"+url.PathEscape(id)+"/events", http.NoBody) //nolint:gosec // The test names the host.
	if err != nil {
		log.Fatal(err) //nolint:gocritic // Nothing is left to stop.
	}
	client := sse.Client{
		// A Service with no endpoints may drop packets.
		HTTPClient: &http.Client{Transport: &http.Transport{DialContext: (&net.Dialer{Timeout: time.Second}).DialContext}},
		Backoff:    sse.Backoff{MaxInterval: time.Second},
		ResponseValidator: func(response *http.Response) error {
			s.locked(func() { s.seen.Connections++ })
			return sse.DefaultValidator(response)
		},
	}
	connection := client.NewConnection(request)
	connection.SubscribeToAll(func(event sse.Event) {
		s.locked(func() { s.seen.note(event) })
		if event.Type == "end" {
			stop()
		}
	})
	log.Printf("stopped following: %v", connection.Connect())
}

func (f *followed) note(event sse.Event) {
	switch event.Type {
	case "end":
		f.Ended = true
	case "reset":
		f.Resets++
		kept := slices.Index(f.cursors, event.Data) + 1
		f.Shown, f.cursors = f.Shown[:kept], f.cursors[:kept]
	default:
		// The library, unlike a browser, dispatches a block that has only a retry field.
		if event.Data != "" {
			f.Received = append(f.Received, event.Data)
			f.Shown, f.cursors = append(f.Shown, event.Data), append(f.cursors, event.LastEventID)
		}
	}
}
