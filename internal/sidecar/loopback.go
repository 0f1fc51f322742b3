package sidecar

import (
	"context"
	"net/http"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/loopback"
)

const (
	versionHeader = "Agentdrain-Protocol"
	// An owner's writes wait for the ledger without end. Other calls give up, so that the
	// agent can answer its own caller.
	callerPatience = 10 * time.Second
	maxUploads     = 8
)

// loopback serves docs/protocol.md.
func (s *Sidecar) loopback() http.Handler {
	mux := http.NewServeMux()
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request) error{
		"POST /v1/processes/{process}/attach": s.serveAttach,
		"POST /v1/processes/{process}/drain":  s.serveDrain,
		"POST /v1/runs/{id}/{verb}":           s.serveCall,
		"POST /v1/calls":                      s.serveCalls,
		"GET /v1/runs/{id}/events":            s.serveFollow,
		"POST /v1/events":                     s.serveEmit,
		"GET /v1/slots":                       s.serveSlots,
		"GET /v1/runs/{id}":                   s.serveDescribe,
		"GET /v1/runs/{id}/success":           s.serveSuccess,
		"GET /v1/runs/{id}/{part}":            s.serveRead,
		"/": func(_ http.ResponseWriter, r *http.Request) error {
			return run.Errorf(run.CodeNotFound, "the protocol has no %s %q", r.Method, r.URL.Path)
		},
	} {
		mux.Handle(pattern, loopback.Handler(func(w http.ResponseWriter, r *http.Request) error {
			// A tool that fetches the URLs that a model gives it does not send this header.
			if r.Header.Get(versionHeader) != "1" {
				return run.Errorf(run.CodeInvalid, "every request needs the header %s: 1", versionHeader)
			}
			return serve(w, r)
		}))
	}
	return mux
}

func (s *Sidecar) serveDrain(w http.ResponseWriter, r *http.Request) error {
	limit := s.config.Settings.SafePoint
	if s.config.Settings.Mode == run.ModeFinish {
		limit = s.config.Settings.PreStop
	}
	s.pod.awaitExit(r.Context(), func() []*process {
		if leaver := s.pod.processes[r.PathValue("process")]; leaver != nil {
			return []*process{leaver}
		}
		return nil
	}, limit)
	loopback.WriteJSON(w, http.StatusOK, map[string]int64{"cleanupMillis": s.pod.cleanupLeft().Milliseconds()})
	return nil
}

func (s *Sidecar) serveCall(w http.ResponseWriter, r *http.Request) error {
	if err := ledgerpb.CheckSize(r.ContentLength); err != nil {
		return err
	}
	query := loopback.ParseQuery(r.URL.RawQuery).WithTrace(r.Header)
	reply, err := s.perform(r.PathValue("id"), r.PathValue("verb"), query, func(call *ledgerpb.Call) (*ledgerpb.Reply, time.Duration, error) {
		return s.forward(r, call)
	})
	if err != nil {
		return err
	}
	return loopback.WriteReply(w, reply)
}

// A forwarder sends a call with its body, and returns the time that the ledger took.
type forwarder func(*ledgerpb.Call) (*ledgerpb.Reply, time.Duration, error)

// perform makes the call /v1/runs/{id}/{verb}, and keeps the registry in step with it.
func (s *Sidecar) perform(id, verb string, query *loopback.Query, forward forwarder) (*ledgerpb.Reply, error) {
	call, err := loopback.ParseCall(id, verb, query)
	if err != nil {
		return nil, err
	}
	if create := call.GetCreate(); create.GetHere() {
		done, err := s.pod.expectStart(id, create.GetHandler(), query.Get("process"))
		if err != nil {
			return nil, err
		}
		defer done()
	}
	// A run may go on here after these two, so the next step begins with their reply.
	goesOn := call.GetCheckpoint() != nil || call.GetYield() != nil
	switch op := call.GetOp().(type) {
	case *ledgerpb.Call_Checkpoint:
		op.Checkpoint.Leave = s.pod.endStep(id, call.GetEpoch())
	case *ledgerpb.Call_Yield:
		op.Yield.Leave = s.pod.endStep(id, call.GetEpoch())
	case *ledgerpb.Call_Finish, *ledgerpb.Call_Park:
		s.pod.endStep(id, call.GetEpoch())
	}
	reply, took, err := forward(call)
	if err == nil && goesOn && reply.GetRefusal() == nil {
		s.pod.beginStep(id, call.GetEpoch(), took)
	}
	return reply, err
}

// sessionSoon returns the session for a call that is not an owner's write.
func (s *Sidecar) sessionSoon(ctx context.Context) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, callerPatience)
	defer cancel()
	return s.link.await(ctx)
}

// sessionFor returns the session for a request about the run in its path.
func (s *Sidecar) sessionFor(r *http.Request) (*session, error) {
	if err := run.CheckName("run ID", r.PathValue("id")); err != nil {
		return nil, err
	}
	return s.sessionSoon(r.Context())
}
