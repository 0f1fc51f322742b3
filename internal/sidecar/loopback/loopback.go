// Package loopback translates between the HTTP of docs/protocol.md and calls to the ledger.
package loopback

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/run"
)

// ParseCall reads the call that POST /v1/runs/{id}/{verb} asks for, less its body.
func ParseCall(id, verb string, q *Query) (*ledgerpb.Call, error) {
	call := &ledgerpb.Call{Run: id, Epoch: q.Int("epoch"), Seq: q.Int("seq")}
	switch verb {
	case "start", "submit":
		trace := run.NewTrace(q.Get("traceparent"), q.Get("tracestate"))
		call.Op = &ledgerpb.Call_Create{Create: &ledgerpb.Create{
			Here: verb == "start", Handler: q.Get("handler"), Expected: int64(q.Duration("expected")),
			Key: q.Get("key"), Deadline: int64(q.Duration("deadline")), Traceparent: trace.Parent, Tracestate: trace.State,
		}}
	case "checkpoint":
		call.Op = &ledgerpb.Call_Checkpoint{Checkpoint: &ledgerpb.Checkpoint{
			MayWait: q.Bool("mayWait"), Busy: q.Bool("busy"), Nested: q.Bool("nested"), Bookmark: q.Get("bookmark"),
		}}
	case "yield":
		call.Op = &ledgerpb.Call_Yield{Yield: &ledgerpb.Yield{}}
	case "ask":
		call.Op = &ledgerpb.Call_Ask{Ask: &ledgerpb.Ask{Key: q.Get("key"), Timeout: int64(q.Duration("timeout")), Signal: q.Get("signal")}}
	case "await-answer":
		call.Op = &ledgerpb.Call_AwaitAnswer{AwaitAnswer: &ledgerpb.AwaitAnswer{}}
	case "reopen":
		call.Op = &ledgerpb.Call_Reopen{Reopen: &ledgerpb.Reopen{Key: q.Get("key"), Timeout: int64(q.Duration("timeout"))}}
	case "answer":
		call.Op = &ledgerpb.Call_Answer{Answer: &ledgerpb.Answer{Key: q.Get("key")}}
	case "succeed", "fail":
		call.Op = &ledgerpb.Call_Finish{Finish: &ledgerpb.Finish{Failed: verb == "fail"}}
	case "intent":
		call.Op = &ledgerpb.Call_Intent{Intent: &ledgerpb.Intent{
			Key: q.Get("key"), Recovery: q.Get("recovery"), Duration: int64(q.Duration("duration")), Fingerprint: q.Get("fingerprint"),
		}}
	case "receipt":
		call.Op = &ledgerpb.Call_Receipt{Receipt: &ledgerpb.Receipt{Key: q.Get("key"), Outcome: cmp.Or(q.Get("outcome"), string(run.Done))}}
	case "park":
		call.Op = &ledgerpb.Call_Park{Park: &ledgerpb.Park{Name: q.Get("name"), Timeout: int64(q.Duration("timeout"))}}
	case "signal":
		call.Op = &ledgerpb.Call_Signal{Signal: &ledgerpb.Signal{Name: q.Get("name"), Id: q.Get("id")}}
	case "cancel":
		call.Op = &ledgerpb.Call_Cancel{Cancel: &ledgerpb.Cancel{}}
	case "retry":
		call.Op = &ledgerpb.Call_Retry{Retry: &ledgerpb.Retry{Deadline: int64(q.Duration("deadline")), Anyway: q.Bool("anyway")}}
	default:
		return nil, run.Errorf(run.CodeNotFound, "a run has no operation %q", verb)
	}
	if q.Err != nil {
		return nil, q.Err
	}
	return call, call.Check()
}

// ParsePart names the payload that GET /v1/runs/{id}/{part} asks for.
func ParsePart(part string, q *Query) (string, error) {
	switch part {
	case run.PartInput, run.PartState, run.PartResult, run.PartPrevious, run.PartBookmark:
		return part, q.Err
	case "question":
		return run.PartQuestion(q.Get("key")), cmp.Or(q.Err, run.CheckName("question's key", q.Get("key")))
	case "answer":
		return run.PartAnswer(q.Get("key")), cmp.Or(q.Err, run.CheckName("question's key", q.Get("key")))
	case "receipt":
		return run.PartReceipt(q.Get("key")), cmp.Or(q.Err, run.CheckName("effect's key", q.Get("key")))
	case "signal":
		signal := run.Signal{Name: q.Get("name"), ID: q.Get("id")}
		return signal.Part(), cmp.Or(q.Err, run.CheckName("signal's name", signal.Name), run.CheckName("signal's ID", cmp.Or(signal.ID, "-")))
	default:
		return "", run.Errorf(run.CodeNotFound, "a run has no part %q", part)
	}
}

// Query reads parameters, and keeps the first error.
type Query struct {
	url.Values
	Err error
}

// ParseQuery parses a URL's query.
func ParseQuery(raw string) *Query {
	values, err := url.ParseQuery(raw)
	if err != nil {
		err = run.Errorf(run.CodeInvalid, "the query is malformed: %v", err)
	}
	return &Query{Values: values, Err: err}
}

// WithTrace takes the trace context from a request's headers, unless the query has one.
func (q *Query) WithTrace(header http.Header) *Query {
	if parent := header.Get("Traceparent"); parent != "" && q.Get("traceparent") == "" {
		q.Set("traceparent", parent)
		q.Set("tracestate", strings.Join(header.Values("Tracestate"), ","))
	}
	return q
}

// Int reads a whole number, which is zero if absent.
func (q *Query) Int(name string) int64 {
	return parse(q, name, "a whole number", func(s string) (int64, error) { return strconv.ParseInt(s, 10, 64) })
}

// Bool reads true or false, which is false if absent.
func (q *Query) Bool(name string) bool {
	text := q.Get(name)
	if text != "" && text != "true" && text != "false" && q.Err == nil {
		q.Err = run.Errorf(run.CodeInvalid, "%s must be true or false, and is %.64q", name, text)
	}
	return text == "true"
}

// Duration reads a duration, which is zero if absent.
func (q *Query) Duration(name string) time.Duration {
	return parse(q, name, "a duration such as 90s or 1500ms", time.ParseDuration)
}

func parse[T ~int64](q *Query, name, want string, read func(string) (T, error)) T {
	text := q.Get(name)
	if text == "" {
		return 0
	}
	value, err := read(text)
	if (err != nil || value < 0) && q.Err == nil {
		q.Err = run.Errorf(run.CodeInvalid, "%s must be %s, zero or more, and is %q", name, want, text)
	}
	return value
}

// WriteReply answers with what the ledger replied, or returns its refusal.
func WriteReply(w http.ResponseWriter, reply *ledgerpb.Reply) error {
	if err := reply.GetRefusal().Err(); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain")
	if len(reply.GetInfo()) > 0 {
		w.Header().Set("Content-Type", "application/json")
	}
	if key := reply.GetIdempotencyKey(); key != "" {
		w.Header().Set("Idempotency-Key", key)
	}
	w.WriteHeader(replyStatus(reply))
	_, _ = w.Write(replyBody(reply))
	return nil
}

func replyStatus(reply *ledgerpb.Reply) int {
	if reply.GetCreated() {
		return http.StatusCreated
	}
	return http.StatusOK
}

func replyBody(reply *ledgerpb.Reply) []byte {
	if len(reply.GetInfo()) > 0 {
		return reply.GetInfo()
	}
	return []byte(reply.GetVerdict())
}

var statuses = map[run.Code]int{
	run.CodeFenced:          http.StatusConflict,
	run.CodeConflict:        http.StatusConflict,
	run.CodeRefused:         http.StatusServiceUnavailable,
	run.CodeUnavailable:     http.StatusServiceUnavailable,
	run.CodeNotFound:        http.StatusNotFound,
	run.CodeInvalid:         http.StatusBadRequest,
	run.CodeUnauthenticated: http.StatusUnauthorized,
	run.CodeForbidden:       http.StatusForbidden,
	run.CodeTooLarge:        http.StatusRequestEntityTooLarge,
}

// refusalOf takes an error that is not a refusal for one that may be retried.
func refusalOf(err error) (status int, _ *run.Error) {
	refusal, ok := errors.AsType[*run.Error](err)
	if !ok {
		refusal = &run.Error{Code: run.CodeUnavailable, Message: "the ledger is unavailable: " + err.Error()}
	}
	return cmp.Or(statuses[refusal.Code], http.StatusBadRequest), refusal
}

// Handler turns the error of serve into a response.
func Handler(serve func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := serve(w, r)
		if err == nil {
			return
		}
		status, refusal := refusalOf(err)
		if status == http.StatusServiceUnavailable {
			w.Header().Set("Retry-After", "1")
		}
		if status == http.StatusRequestEntityTooLarge && r.ProtoMajor == 1 && r.Header.Get("Expect") == "" {
			refuseWhileSending(w, r, refusal)
		} else {
			WriteJSON(w, status, refusal)
		}
	})
}

// refuseWhileSending answers at once, and then discards the body for a moment. Closing on a
// client that is still sending would reset the connection, and it would send the request again.
func refuseWhileSending(w http.ResponseWriter, r *http.Request, refusal *run.Error) {
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex()
	w.Header().Set("Connection", "close")
	WriteJSON(w, http.StatusRequestEntityTooLarge, refusal)
	if control.Flush() == nil && control.SetReadDeadline(time.Now().Add(2*time.Second)) == nil {
		_, _ = io.Copy(io.Discard, r.Body)
	}
}

// WriteJSON answers with a value.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	var body bytes.Buffer
	_ = json.NewEncoder(&body).Encode(value)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	w.WriteHeader(status)
	_, _ = body.WriteTo(w)
}
