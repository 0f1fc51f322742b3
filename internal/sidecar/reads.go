package sidecar

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/loopback"
)

func (s *Sidecar) serveRead(w http.ResponseWriter, r *http.Request) error {
	part, err := loopback.ParsePart(r.PathValue("part"), loopback.ParseQuery(r.URL.RawQuery))
	if err != nil {
		return err
	}
	if body := s.pod.noteRead(r.PathValue("id"), part); body != nil {
		beginBody(w, int64(len(*body)))
		_, _ = w.Write(*body)
		return nil
	}
	return s.relayRead(w, r, &ledgerpb.ReadRequest{Run: r.PathValue("id"), Part: part})
}

func (s *Sidecar) serveSuccess(w http.ResponseWriter, r *http.Request) error {
	query := loopback.ParseQuery(r.URL.RawQuery)
	request := &ledgerpb.ReadRequest{Run: r.PathValue("id"), Part: run.PartSuccess, Wait: int64(query.Duration("wait"))}
	if query.Err != nil {
		return query.Err
	}
	return s.relayRead(w, r, request)
}

func (s *Sidecar) relayRead(w http.ResponseWriter, r *http.Request, request *ledgerpb.ReadRequest) error {
	session, err := s.sessionFor(r)
	if err != nil {
		return err
	}
	stream, err := session.client.Read(r.Context(), request)
	if err != nil {
		return err
	}
	piece, err := stream.Recv()
	if err := errors.Join(err, piece.GetRefusal().Err()); err != nil {
		return err
	}
	beginBody(w, piece.GetSize())
	for ; piece != nil; piece, _ = stream.Recv() {
		_, _ = w.Write(piece.GetData())
	}
	return nil
}

func beginBody(w http.ResponseWriter, size int64) {
	w.Header().Set("Content-Type", "application/octet-stream")
	// With the length declared, a body that is cut short is an error to every client.
	w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
}

func (s *Sidecar) serveDescribe(w http.ResponseWriter, r *http.Request) error {
	query := loopback.ParseQuery(r.URL.RawQuery)
	request := &ledgerpb.DescribeRequest{Run: r.PathValue("id"), Wait: int64(query.Duration("wait"))}
	if query.Err != nil {
		return query.Err
	}
	session, err := s.sessionFor(r)
	if err != nil {
		return err
	}
	reply, err := session.client.Describe(r.Context(), request)
	if err != nil {
		return err
	}
	return loopback.WriteReply(w, reply)
}
