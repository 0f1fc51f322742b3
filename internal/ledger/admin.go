package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/agentdrain/agentdrain/internal/admin"
	"github.com/agentdrain/agentdrain/internal/chunk"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
	"github.com/agentdrain/agentdrain/internal/protocol"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/wire"
)

// order is a request of the admin API that has been allowed.
type order struct {
	*engine
	*protocol.Query
	ctx      context.Context //nolint:containedctx // An order lasts for one request.
	verb     string
	workload store.WorkloadID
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

// AdminAPI is what Serve answers on its admin port.
func (l *Ledger) AdminAPI() http.Handler {
	mux := http.NewServeMux()
	mux.Handle(admin.Prefix+"{namespace}/{name}/{verb}", protocol.Handler(l.serveAdmin))
	return mux
}

func (l *Ledger) serveAdmin(w http.ResponseWriter, r *http.Request) (err error) {
	ref := run.Ref{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
	o := &order{Query: protocol.ParseQuery(r.URL.RawQuery), ctx: r.Context(), verb: r.PathValue("verb"), request: r, response: w}
	route, found := adminRoutes[r.Method+" "+o.verb]
	if !found {
		return run.Errorf(run.CodeNotFound, "the admin API has no %s %q", r.Method, o.verb)
	}
	o.allow = func(need Right) error { return l.Reviewer.Allow(o.ctx, r.Header.Get(admin.TokenHeader), ref, need) }
	if err := o.allow(route.need); err != nil {
		return err
	}
	if err := cmp.Or(o.Err, wire.CheckSize(r.ContentLength)); err != nil {
		return err
	}
	if o.engine, err = l.active(); err != nil {
		return err
	}
	// The ledger hears of a namespace that was created again only once it has a workload of this name.
	namespace, err := l.Reviewer.NamespaceUID(o.ctx, ref.Namespace)
	if err != nil {
		return err
	}
	o.workload, err = ask(o.ctx, o.engine, func(tx *txn) (store.WorkloadID, error) {
		if w := tx.byRef[ref]; w != nil && (namespace == "" || namespace == w.NamespaceUID) {
			return w.id, nil
		}
		return 0, run.Errorf(run.CodeNotFound, "%s %q", admin.NoWorkload, ref)
	})
	if err != nil {
		return err
	}
	return route.serve(o)
}

func (o *order) key() (store.Key, error) {
	return store.Key{Workload: o.workload, Run: o.Get("run")}, run.CheckName("run ID", o.Get("run"))
}

// withBody reads the request's body into a call, and commits what apply does with it.
func (o *order) withBody(c *call, apply command) error {
	_ = http.NewResponseController(o.response).SetReadDeadline(time.Now().Add(transferTime))
	body := http.MaxBytesReader(o.response, o.request.Body, run.MaxPayload)
	head, err := io.ReadAll(io.LimitReader(body, wire.InlineLimit+1))
	switch {
	case err != nil:
	case len(head) > wire.InlineLimit:
		err = o.stage(o.ctx, c, chunk.Cut(io.MultiReader(bytes.NewReader(head), body)), apply)
	default:
		c.pack(head)
		_, err = askWithin(o.ctx, o.engine, o.workload, load{[]*call{c}, len(c.payload)}, apply.asQuestion)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return wire.CheckSize(run.MaxPayload + 1)
	}
	return err
}

func (o *order) answer(value any, err error) error {
	if err == nil {
		protocol.WriteJSON(o.response, http.StatusOK, value)
	}
	return err
}

// change runs on the engine, and answers after the commit.
func (o *order) change(apply func(*txn, *workload) (any, error)) error {
	return o.answer(ask(o.ctx, o.engine, func(tx *txn) (any, error) { return o.onWorkload(tx, apply) }))
}

func (o *order) onWorkload(tx *txn, apply func(*txn, *workload) (any, error)) (any, error) {
	if w := tx.workloads[o.workload]; w != nil {
		return apply(tx, tx.use(w))
	}
	return nil, run.Errorf(run.CodeNotFound, "the workload is gone")
}

func (o *order) limit() int {
	return int(min(cmp.Or(o.Int("limit"), admin.DefaultLimit), admin.MaxLimit))
}

func (o *order) list() error {
	filter := store.Filter{Key: o.Get("key"), Before: cmp.Or(o.Int("continue"), math.MaxInt64), Limit: o.limit() + 1}
	for _, state := range o.Values["state"] {
		filter.States = append(filter.States, run.State(state))
		o.Err = cmp.Or(o.Err, wire.OneOf("state", run.State(state), run.States...))
	}
	if len(filter.States) == 0 {
		filter.States = run.States
	}
	if filter.Key != "" {
		o.Err = cmp.Or(o.Err, run.CheckName("key", filter.Key))
	}
	if o.Err != nil {
		return o.Err
	}
	runs, err := o.term.Runs(o.ctx, o.workload, filter)
	if err != nil {
		return err
	}
	var page admin.Page
	if len(runs) == filter.Limit {
		runs = runs[:len(runs)-1]
		page.Continue = strconv.FormatInt(runs[len(runs)-1].Created.UnixMicro(), 10)
	}
	page.Runs, err = o.infosOf(o.ctx, o.workload, runs...)
	return o.answer(page, err)
}

func (o *order) show() error {
	key, err := o.key()
	wait := o.Duration("wait")
	if err := cmp.Or(err, o.Err); err != nil {
		return err
	}
	return o.answer(o.infoOf(o.ctx, key, wait, func() bool { return o.allow(Right{"get", "payloads"}) == nil }))
}

func (o *order) history() error {
	key, err := o.key()
	if err == nil {
		_, err = o.describe(o.ctx, key, 0)
	}
	if err != nil {
		return err
	}
	history, err := o.term.History(o.ctx, key)
	return o.answer(append([]run.Transition{}, history...), err)
}

func (o *order) drains() error {
	limit := o.limit()
	if o.Err != nil {
		return o.Err
	}
	drains, err := o.term.Drains(o.ctx, o.workload, limit)
	return o.answer(append([]*run.DrainRecord{}, drains...), err)
}

func (o *order) overview() error {
	return o.change(func(tx *txn, w *workload) (any, error) { return w.View(tx.now), nil })
}

func (o *order) read() error {
	key, keyErr := o.key()
	part, err := protocol.ParsePart(o.Get("part"), o.Query)
	if err := cmp.Or(keyErr, err); err != nil {
		return err
	}
	body, transfer, err := o.readPart(o.ctx, key, part)
	defer transfer.shrink(0)
	if err == nil {
		_ = http.NewResponseController(o.response).SetWriteDeadline(time.Now().Add(transferTime))
		o.response.Header().Set("Content-Type", "application/octet-stream")
		o.response.Header().Set("Content-Length", strconv.FormatInt(body.Size(), 10))
		_, _ = (*net.Buffers)(&body).WriteTo(o.response)
	}
	return err
}

// call is for the verbs that pods have too.
func (o *order) call() error {
	message, err := protocol.ParseCall(o.Get("run"), o.verb, o.WithTrace(o.request.Header))
	if err != nil {
		return err
	}
	var reply *wire.Reply
	c := newCall(caller{workload: o.workload}, message)
	if err := o.withBody(c, func(tx *txn) { reply = tx.execute(c) }); err != nil {
		return err
	}
	return protocol.WriteReply(o.response, reply)
}

func (o *order) retry() error {
	if !o.Has("all") {
		return o.call()
	}
	return o.change(func(tx *txn, w *workload) (any, error) {
		return admin.Count{Runs: w.RetryHeld(run.Cause(o.Get("cause")), tx.now)}, nil
	})
}

func (o *order) resolve() error {
	key, keyErr := o.key()
	finding := run.Finding(o.Get("outcome"))
	if err := cmp.Or(keyErr, wire.OneOf("outcome", finding, run.Done, run.NotDone, run.GiveUp)); err != nil {
		return err
	}
	receipt := &call{who: caller{workload: o.workload}, key: key}
	apply := func(tx *txn, w *workload) (any, error) {
		r := tx.recall(w, key.Run)
		if r == nil {
			return nil, run.NotFound(key.Run)
		}
		err := tx.resolve(w, r, o.Get("key"), finding, receipt)
		return r.Info(), err
	}
	var (
		info    any
		refusal error
	)
	if err := o.withBody(receipt, func(tx *txn) { info, refusal = o.onWorkload(tx, apply) }); err != nil {
		return err
	}
	return o.answer(info, refusal)
}

func (o *order) stop() error {
	if o.Has("all") == (o.Get("pod") != "") {
		return run.Errorf(run.CodeInvalid, "give either pod=NAME or all")
	}
	return o.change(func(tx *txn, w *workload) (any, error) {
		stopped, err := w.Halt(o.Get("pod"), tx.now)
		tx.log.Warn("An emergency stop", "workload", w.String(), "runs", stopped)
		return admin.Count{Runs: stopped}, err
	})
}

func (o *order) purgeRuns() error {
	if o.Has("all") {
		purged, err := o.purgeAll(o.ctx, o.workload)
		return o.answer(admin.Count{Runs: purged}, err)
	}
	key, err := o.key()
	if err != nil {
		return err
	}
	// This finds a run whose purge was interrupted, too.
	r, err := o.term.Run(o.ctx, key)
	if err != nil || r == nil {
		return cmp.Or(err, run.NotFound(key.Run))
	}
	if !r.State.Ended() {
		return run.Errorf(run.CodeConflict, "run %q is %s; cancel it before you purge it", r.ID, r.State)
	}
	purged, err := o.purge(o.ctx, o.workload, []string{r.ID}, r.Since)
	return o.answer(admin.Count{Runs: purged}, err)
}
