package server

import (
	"errors"
	"net/http"
)

// CheckReady returns nil if the ledger can serve, or can forward to one that does.
func (s *Server) CheckReady() error {
	if s.ledger.RefusesDatabase() {
		return errors.New("this ledger refuses its database")
	}
	_, inactive := s.ledger.Engine()
	if _, leader := s.standby.target(0); inactive != nil && leader == "" {
		return errors.New("no ledger is active")
	}
	return nil
}

// Health serves the kubelet's probes.
func (s *Server) Health() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := s.CheckReady(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	return mux
}
