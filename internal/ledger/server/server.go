// Package server is the ledger's edge. It serves sidecars, the controller and the runs API, finds
// out who is calling, and forwards connections while another ledger is the active one.
//
// It reaches runs only through the methods of package engine.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/agentdrain/agentdrain/internal/ledger/engine"
	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/ledger/pki"
	"github.com/agentdrain/agentdrain/internal/ledger/podrpc"
)

// Ledger is what a Server needs of the ledger that it serves.
type Ledger interface {
	// Engine returns engine.ErrUnavailable unless this ledger is the active one.
	Engine() (*engine.Engine, error)
	// RefusesDatabase reports whether the ledger has found that its database is not the cluster's.
	RefusesDatabase() bool
}

// Listeners are the ledger's ports.
type Listeners struct {
	Pods, Controller, Runs net.Listener
	// These two may be nil.
	Health, Metrics net.Listener
}

// Server answers on a ledger's ports.
type Server struct {
	ledger    Ledger
	authority *pki.Authority
	reviewer  Reviewer
	log       *slog.Logger
	standby   standby
}

// New returns a Server that does nothing until Serve.
func New(ledger Ledger, authority *pki.Authority, reviewer Reviewer, log *slog.Logger) *Server {
	return &Server{ledger: ledger, authority: authority, reviewer: reviewer, log: log}
}

// Serve answers until ctx ends or a listener fails.
func (s *Server) Serve(ctx context.Context, listeners Listeners) error {
	listeners = listeners.behind(&s.standby)
	group, ctx := errgroup.WithContext(ctx)
	serveRPC := func(rpc *grpc.Server, listener net.Listener) {
		context.AfterFunc(ctx, rpc.Stop)
		group.Go(func() error { return ignore(rpc.Serve(listener), grpc.ErrServerStopped) })
	}
	serveHTTP := func(web *http.Server, listener net.Listener) {
		context.AfterFunc(ctx, func() { _ = web.Close() })
		group.Go(func() error {
			if web.TLSConfig != nil {
				return ignore(web.ServeTLS(listener, "", ""), http.ErrServerClosed)
			}
			return ignore(web.Serve(listener), http.ErrServerClosed)
		})
	}

	pods := s.rpcServer()
	podrpc.RegisterLedgerServer(pods, &podService{server: s})
	serveRPC(pods, listeners.Pods)
	serveHTTP(s.webServer(s.controllerAPI()), listeners.Controller)

	runs := s.webServer(s.RunsAPI())
	// The API server's proxy would show a certificate that is not ours.
	runs.TLSConfig.ClientAuth = tls.NoClientCert
	serveHTTP(runs, listeners.Runs)

	for listener, handler := range map[net.Listener]http.Handler{listeners.Health: s.Health(), listeners.Metrics: s.Metrics()} {
		if listener != nil {
			serveHTTP(&http.Server{Handler: handler, ReadTimeout: 5 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}, listener)
		}
	}
	return group.Wait()
}

func (s *Server) rpcServer() *grpc.Server {
	return grpc.NewServer(
		grpc.Creds(credentials.NewTLS(s.authority.LedgerTLS())),
		grpc.StaticStreamWindowSize(ledgerpb.Window), grpc.StaticConnWindowSize(4*ledgerpb.Window),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 30 * time.Second}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second}),
	)
}

func (s *Server) webServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler: s.hangUpIfInactive(handler), TLSConfig: s.authority.LedgerTLS(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
	}
}

// hangUpIfInactive makes a client dial again, since a standby forwards only new connections.
func (s *Server) hangUpIfInactive(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := s.ledger.Engine(); err != nil {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
