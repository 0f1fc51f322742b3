package server

import (
	"encoding/json"
	"net/http"

	"github.com/agentdrain/agentdrain/internal/ledger/controllerrpc"
	"github.com/agentdrain/agentdrain/internal/ledger/engine"
	"github.com/agentdrain/agentdrain/internal/run"
)

func (s *Server) controllerAPI() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+controllerrpc.DeclarePath, s.forController(serveDeclare))
	mux.Handle("POST "+controllerrpc.WatchPath, s.forController(serveWatch))
	return mux
}

func (s *Server) forController(serve func(*engine.Engine, http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.VerifiedChains) == 0 {
			http.Error(w, "this route is for the controller", http.StatusForbidden)
			return
		}
		e, err := s.ledger.Engine()
		if err == nil {
			err = serve(e, w, r)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
}

func serveDeclare(e *engine.Engine, w http.ResponseWriter, r *http.Request) error {
	var declaration run.Declaration
	if err := json.NewDecoder(r.Body).Decode(&declaration); err != nil {
		return err
	}
	view, err := e.Declare(r.Context(), declaration)
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(view)
}

func serveWatch(e *engine.Engine, w http.ResponseWriter, r *http.Request) error {
	encoder := json.NewEncoder(w)
	_ = e.Watch(r.Context(), func(refs []run.Ref) error {
		for _, ref := range refs {
			_ = encoder.Encode(ref)
		}
		return http.NewResponseController(w).Flush()
	})
	return nil
}
