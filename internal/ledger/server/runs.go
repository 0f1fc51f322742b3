package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/agentdrain/agentdrain/api/runsapi"
	"github.com/agentdrain/agentdrain/internal/ledger/engine"
	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/loopback"
)

// order is a request of the runs API that has been allowed.
type order struct {
	runs engine.Access
	*loopback.Query
	ctx  context.Context //nolint:containedctx // An order lasts for one request.
	verb string
	// allow refuses a right that the caller lacks.
	allow    func(Right) error
	request  *http.Request
	response http.ResponseWriter
}

type adminRoute struct {
	need  Right
	serve func(*order) error
}

// A run's ID travels in the query, because the API server's proxy rewrites paths.
var adminRoutes = map[string]adminRoute{
	"GET list":     {Right{"list", "runs"}, (*order).list},
	"GET show":     {Right{"get", "runs"}, (*order).show},
	"GET history":  {Right{"get", "runs"}, (*order).history},
	"GET drains":   {Right{"list", "runs"}, (*order).drains},
	"GET view":     {Right{"list", "runs"}, (*order).overview},
	"GET read":     {Right{"get", "payloads"}, (*order).read},
	"POST submit":  {Right{"create", "runs"}, (*order).call},
	"POST signal":  {Right{"update", "runs"}, (*order).call},
	"POST answer":  {Right{"update", "runs"}, (*order).call},
	"POST cancel":  {Right{"update", "runs"}, (*order).call},
	"POST retry":   {Right{"update", "runs"}, (*order).retry},
	"POST resolve": {Right{"update", "runs"}, (*order).resolve},
	"POST stop":    {Right{"update", "runs"}, (*order).stop},
	"POST purge":   {Right{"delete", "runs"}, (*order).purgeRuns},
	"POST adopt":   {Right{"update", Adoption}, (*order).adopt},
}

// RunsAPI is what Serve answers on Listeners.Runs.
func (s *Server) RunsAPI() http.Handler {
	mux := http.NewServeMux()
	mux.Handle(runsapi.Prefix+"{namespace}/{name}/{verb}", loopback.Handler(s.serveRuns))
	return mux
}

func (s *Server) serveRuns(w http.ResponseWriter, r *http.Request) (err error) {
	ref := run.Ref{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
	o := &order{Query: loopback.ParseQuery(r.URL.RawQuery), ctx: r.Context(), verb: r.PathValue("verb"), request: r, response: w}
	route, found := adminRoutes[r.Method+" "+o.verb]
	if !found {
		return run.Errorf(run.CodeNotFound, "the runs API has no %s %q", r.Method, o.verb)
	}
	o.allow = func(need Right) error { return s.reviewer.Allow(o.ctx, r.Header.Get(runsapi.TokenHeader), ref, need) }
	if err := o.allow(route.need); err != nil {
		return err
	}
	if err := cmp.Or(o.Err, checkParameters(o.verb, o.Values), ledgerpb.CheckSize(r.ContentLength)); err != nil {
		return err
	}
	e, err := s.ledger.Engine()
	if err != nil {
		return err
	}
	// The ledger hears of a namespace that was created again only once it has a workload of this name.
	namespace, err := s.reviewer.NamespaceUID(o.ctx, ref.Namespace)
	if err != nil {
		return err
	}
	o.runs, err = e.AsOperator(o.ctx, ref, namespace)
	if errors.Is(err, engine.ErrUnknownWorkload) {
		return run.Errorf(run.CodeNotFound, "%s %q", runsapi.NoWorkload, ref)
	} else if err != nil {
		return err
	}
	err = route.serve(o)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return ledgerpb.CheckSize(run.MaxPayload + 1)
	}
	return err
}

func (o *order) id() (string, error) { return o.Get("run"), run.CheckName("run ID", o.Get("run")) }

func (o *order) body() io.Reader {
	_ = http.NewResponseController(o.response).SetReadDeadline(time.Now().Add(transferTime))
	return http.MaxBytesReader(o.response, o.request.Body, run.MaxPayload)
}

func (o *order) answer(value any, err error) error {
	if err == nil {
		loopback.WriteJSON(o.response, http.StatusOK, value)
	}
	return err
}

func (o *order) count(runs int, err error) error { return o.answer(runsapi.Count{Runs: runs}, err) }

func (o *order) limit() int {
	return int(min(cmp.Or(o.Int("limit"), runsapi.DefaultLimit), runsapi.MaxLimit))
}

func (o *order) list() error {
	filter := engine.Filter{Key: o.Get("key"), Continue: o.Int("continue"), Limit: o.limit()}
	for _, state := range o.Values["state"] {
		filter.States = append(filter.States, run.State(state))
		o.Err = cmp.Or(o.Err, ledgerpb.OneOf("state", run.State(state), run.States...))
	}
	if filter.Key != "" {
		o.Err = cmp.Or(o.Err, run.CheckName("key", filter.Key))
	}
	if o.Err != nil {
		return o.Err
	}
	runs, next, err := o.runs.List(o.ctx, filter)
	page := runsapi.Page{Runs: runs}
	if next != 0 {
		page.Continue = strconv.FormatInt(next, 10)
	}
	return o.answer(page, err)
}

func (o *order) show() error {
	id, err := o.id()
	wait := o.Duration("wait")
	if err := cmp.Or(err, o.Err); err != nil {
		return err
	}
	return o.answer(o.runs.Describe(o.ctx, id, wait, func() bool { return o.allow(Right{"get", "payloads"}) == nil }))
}

func (o *order) history() error {
	id, err := o.id()
	if err != nil {
		return err
	}
	return o.answer(o.runs.History(o.ctx, id))
}

func (o *order) drains() error {
	limit := o.limit()
	if o.Err != nil {
		return o.Err
	}
	return o.answer(o.runs.Drains(o.ctx, limit))
}

func (o *order) overview() error { return o.answer(o.runs.View(o.ctx)) }

func (o *order) read() error {
	id, idErr := o.id()
	part, err := loopback.ParsePart(o.Get("part"), o.Query)
	if err := cmp.Or(idErr, err); err != nil {
		return err
	}
	body, err := o.runs.Read(o.ctx, id, part)
	if err != nil {
		return err
	}
	defer body.Close()
	_ = http.NewResponseController(o.response).SetWriteDeadline(time.Now().Add(transferTime))
	o.response.Header().Set("Content-Type", "application/octet-stream")
	o.response.Header().Set("Content-Length", strconv.FormatInt(body.Size, 10))
	_, _ = body.WriteTo(o.response)
	return nil
}

// call is for the verbs that pods have too.
func (o *order) call() error {
	message, err := loopback.ParseCall(o.Get("run"), o.verb, o.WithTrace(o.request.Header))
	if err != nil {
		return err
	}
	reply, err := o.runs.Call(o.ctx, message, o.body())
	if err != nil {
		return err
	}
	return loopback.WriteReply(o.response, reply)
}

func (o *order) retry() error {
	if !o.Has("all") {
		return o.call()
	}
	return o.count(o.runs.RetryHeld(o.ctx, run.Cause(o.Get("cause"))))
}

func (o *order) resolve() error {
	id, idErr := o.id()
	finding := run.Finding(o.Get("outcome"))
	if err := cmp.Or(idErr, ledgerpb.OneOf("outcome", finding, run.Done, run.NotDone, run.GiveUp)); err != nil {
		return err
	}
	return o.answer(o.runs.Resolve(o.ctx, id, o.Get("key"), finding, o.body()))
}

func (o *order) stop() error {
	if o.Has("all") == (o.Get("pod") != "") {
		return run.Errorf(run.CodeInvalid, "give either pod=NAME or all")
	}
	return o.count(o.runs.Stop(o.ctx, o.Get("pod")))
}

func (o *order) purgeRuns() error {
	if o.Has("all") {
		return o.count(o.runs.PurgeAll(o.ctx))
	}
	id, err := o.id()
	if err != nil {
		return err
	}
	return o.count(o.runs.Purge(o.ctx, id))
}

func (o *order) adopt() error {
	count, err := o.runs.Adopt(o.ctx)
	return o.answer(runsapi.Count{Runs: count.Adopted, Skipped: count.Skipped}, err)
}
