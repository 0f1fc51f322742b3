// Everything around the research agent: a model, a webhook, and a browser that follows a run.
// The model and the webhook wait for the test's leave, so that it can strike at a chosen point.
//
//	stand-in AGENT_URL
//
//	POST /v1/chat/completions  streams "M.0 " to "M.19 ", where M is the number of messages
//	POST /webhook              counts a delivery at once, and replies when allowed
//	POST /allow/{what}?n=N     allows N more "tokens" or "replies"
//	POST /follow/{id}          starts to follow a run's events
//	GET  /seen                 reports what all three saw
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"
)

const tokensPerReply = 20

type standIn struct {
	agentURL string
	allowed  map[string]chan struct{}

	mu   sync.Mutex
	seen struct {
		// Conversations has the messages of each call to the model.
		Conversations [][]string
		Deliveries    []string
		followed
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: stand-in AGENT_URL")
	}
	s := &standIn{agentURL: os.Args[1], allowed: map[string]chan struct{}{
		"tokens": make(chan struct{}, 1<<20), "replies": make(chan struct{}, 1<<20),
	}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.complete)
	mux.HandleFunc("POST /webhook", s.receive)
	mux.HandleFunc("POST /allow/{what}", s.allow)
	mux.HandleFunc("POST /follow/{id}", func(_ http.ResponseWriter, r *http.Request) { go s.follow(r.PathValue("id")) })
	mux.HandleFunc("GET /seen", func(w http.ResponseWriter, _ *http.Request) {
		s.locked(func() { _ = json.NewEncoder(w).Encode(s.seen) })
	})
	log.Fatal((&http.Server{Addr: ":8080", Handler: mux, ReadHeaderTimeout: 10 * time.Second}).ListenAndServe())
}

func (s *standIn) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *standIn) allow(w http.ResponseWriter, r *http.Request) {
	allowed := s.allowed[r.PathValue("what")]
	n, err := strconv.Atoi(r.URL.Query().Get("n"))
	if allowed == nil || err != nil {
		http.Error(w, "want /allow/tokens?n=N or /allow/replies?n=N", http.StatusBadRequest)
		return
	}
	for range n {
		allowed <- struct{}{}
	}
}

// await reports false if the caller left first.
func (s *standIn) await(r *http.Request, what string) bool {
	select {
	case <-s.allowed[what]:
		return true
	case <-r.Context().Done():
		return false
	}
}

func (s *standIn) complete(w http.ResponseWriter, r *http.Request) {
	var call struct {
		Model    string
		Stream   bool
		Messages []struct{ Content string }
	}
	if err := json.NewDecoder(r.Body).Decode(&call); err != nil || call.Model == "" || !call.Stream {
		http.Error(w, "want JSON with a model and stream: true", http.StatusBadRequest)
		return
	}
	if r.Header.Get("Authorization") != "Bearer stand-in" {
		http.Error(w, "the API key is stand-in", http.StatusUnauthorized)
		return
	}
	var conversation []string
	for _, message := range call.Messages {
		conversation = append(conversation, message.Content)
	}
	s.locked(func() { s.seen.Conversations = append(s.seen.Conversations, conversation) })

	w.Header().Set("Content-Type", "text/event-stream")
	write := func(data string) {
		_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
		_ = http.NewResponseController(w).Flush()
	}
	write(`{"choices": [{"delta": {"role": "assistant", "content": null}}]}`)
	for i := range tokensPerReply {
		if !s.await(r, "tokens") {
			return
		}
		write(fmt.Sprintf(`{"choices": [{"delta": {"content": "%d.%d "}}]}`, len(conversation), i))
	}
	write(`{"choices": [{"delta": {}, "finish_reason": "stop"}]}`)
	write("[DONE]")
}

func (s *standIn) receive(w http.ResponseWriter, r *http.Request) {
	var message struct{ Text string }
	if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.locked(func() { s.seen.Deliveries = append(s.seen.Deliveries, message.Text) })
	if s.await(r, "replies") {
		_, _ = w.Write([]byte("received"))
	}
}
