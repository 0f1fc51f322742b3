package sidecar

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	maxAttachBody = 8 << 20
	// protocolLevel rises when the protocol gains a parameter that an older sidecar would silently ignore.
	protocolLevel = 2
)

// event is a line of an attach stream.
type event struct {
	Type   string `json:"type"`
	Run    string `json:"run,omitzero"`
	Epoch  int64  `json:"epoch,omitzero"`
	Reason string `json:"reason,omitzero"`
	Level  int    `json:"level,omitzero"`
}

func (p *process) send(e event) {
	line, _ := json.Marshal(e) //nolint:errchkjson // Strings and a number.
	p.events = append(p.events, line)
	p.nudge()
}

// sendAssignment adds the event's type to the ledger's JSON object, whose fields it need not know.
func (p *process) sendAssignment(object []byte) {
	p.events = append(p.events, slices.Concat([]byte(`{"type":"run",`), object[1:]))
	p.nudge()
}

func (p *process) nudge() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *pod) takeEvents(process *process) (events [][]byte, ended bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	events, process.events = process.events, nil
	return events, process.ended
}

type attachRequest struct {
	Handlers []string `json:"handlers"`
	Holding  []claim  `json:"holding"`
}

func readAttach(w http.ResponseWriter, r *http.Request) (request attachRequest, err error) {
	// The server notices that a client has gone only once it has read the whole request.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxAttachBody))
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	if err != nil {
		return request, run.Errorf(run.CodeInvalid, `the body must be JSON such as {"handlers": ["name"]}: %v`, err)
	}
	if len(request.Handlers) > run.MaxHandlers {
		return request, run.Errorf(run.CodeTooLarge, "a process may have %d handlers", run.MaxHandlers)
	}
	err = run.CheckName("process name", r.PathValue("process"))
	for _, handler := range request.Handlers {
		err = errors.Join(err, run.CheckName("handler name", handler))
	}
	return request, err
}

func (s *Sidecar) serveAttach(w http.ResponseWriter, r *http.Request) error {
	request, err := readAttach(w, r)
	if err != nil {
		return err
	}
	name := r.PathValue("process")
	process := s.pod.attach(name, request.Handlers, request.Holding)
	defer s.pod.detach(name, process)
	w.Header().Set("Content-Type", "application/x-ndjson")
	for {
		select {
		case <-process.wake:
		case <-r.Context().Done():
			return nil
		}
		events, ended := s.pod.takeEvents(process)
		for _, line := range events {
			_, _ = w.Write(append(line, '\n'))
		}
		if flushed := http.NewResponseController(w).Flush() == nil; !flushed || ended {
			return nil
		}
	}
}
