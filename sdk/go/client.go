package agentdrain

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	firstBackoff = 10 * time.Millisecond
	maxBackoff   = 250 * time.Millisecond
	// pollInterval is the pause before a write that was told to wait is made again.
	pollInterval = 50 * time.Millisecond
	// patience is how long a call that is not an owner's write goes on trying.
	patience = 10 * time.Second
	// Above this size, the sidecar gets its chance to refuse a body before it is sent.
	askFirst = 1 << 20
	runsPath = "/v1/runs/"
)

// client speaks the loopback protocol. Every request in it may be repeated.
type client struct {
	base string
	http *http.Client

	mu    sync.Mutex
	calls *callStream
}

func newClient(address string) *client {
	// No proxy, and a connection for each run that reads at once.
	return &client{base: "http://" + address, http: &http.Client{Transport: &http.Transport{
		MaxIdleConnsPerHost: 1024, IdleConnTimeout: time.Minute, DisableCompression: true,
		WriteBufferSize: 16 << 10, ExpectContinueTimeout: time.Second,
	}}}
}

func runPath(id, verb string, query url.Values) string {
	// An ID of dots must reach the sidecar, to be refused by name.
	path := runsPath + strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
	if verb != "" {
		path += "/" + verb
	}
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	return path
}

// open makes one request, and returns a response that succeeded.
func (c *client) open(ctx context.Context, method, path string, body []byte, header http.Header) (*http.Response, error) {
	if path == runsPath || strings.HasPrefix(path, runsPath+"/") {
		return nil, &Error{Code: "invalid", Message: "the run ID is empty", Status: http.StatusBadRequest}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, header)
	request.Header.Set("Agentdrain-Protocol", "1")
	if len(body) > askFirst {
		request.Header.Set("Expect", "100-continue")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, unreachable(err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	return nil, refusal(response.StatusCode, response.Body)
}

func refusal(status int, body io.Reader) error {
	refused := &Error{Message: http.StatusText(status), Status: status}
	fields := struct {
		*Error
		Expired bool `json:"expired"`
	}{Error: refused}
	_ = json.NewDecoder(body).Decode(&fields)
	if fields.Expired {
		refused.Code, refused.Status = ErrExpired.Code, http.StatusGone
	}
	return refused
}

func unreachable(err error) error {
	return &Error{Code: ErrUnavailable.Code, Message: "the sidecar is unreachable: " + err.Error(), Status: http.StatusServiceUnavailable}
}

type reply struct {
	status         int
	idempotencyKey string
	body           []byte
}

// verdict is the body of the reply to an owner's write.
func (r reply) verdict() string { return string(r.body) }

func (c *client) once(ctx context.Context, method, path string, body []byte) (reply, error) {
	if method != http.MethodPost || !strings.HasPrefix(path, runsPath) || len(path)+len(body) > maxFrame {
		return c.request(ctx, method, path, body)
	}
	answer, err := c.stream().call(ctx, path, body)
	if answer.status >= http.StatusMultipleChoices {
		return reply{}, refusal(answer.status, bytes.NewReader(answer.body))
	}
	return answer, err
}

func (c *client) request(ctx context.Context, method, path string, body []byte) (reply, error) {
	response, err := c.open(ctx, method, path, body, nil)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	buffer := bytes.NewBuffer(make([]byte, 0, max(0, response.ContentLength)+bytes.MinRead))
	if _, err := buffer.ReadFrom(response.Body); err != nil {
		return reply{}, unreachable(err)
	}
	return reply{response.StatusCode, response.Header.Get("Idempotency-Key"), buffer.Bytes()}, nil
}

// retry repeats try while it finds the sidecar or the ledger unavailable.
func (*client) retry(ctx context.Context, try func() error) error {
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		err := try()
		if !errors.Is(err, ErrUnavailable) {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), err)
		case <-time.After(backoff):
		}
	}
}

// exchange makes a request until it is answered. It begins no try after patient has ended.
func (c *client) exchange(ctx, patient context.Context, method, path string, body []byte) (answer reply, err error) {
	err = c.retry(patient, func() (err error) {
		answer, err = c.once(ctx, method, path, body)
		return err
	})
	return answer, err
}

// persist makes a request until it is answered or ctx ends.
func (c *client) persist(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	answer, err := c.exchange(ctx, ctx, method, path, body)
	return answer.body, err
}

// tryAWhile is persist for a caller who has a caller of its own, and so gives up after patience.
func (c *client) tryAWhile(ctx context.Context, method, path string, body []byte) (reply, error) {
	patient, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return c.exchange(ctx, patient, method, path, body)
}

// limitParameter writes a time limit for the protocol, where zero is none. A negative limit has run out already.
func limitParameter(limit time.Duration) string {
	if limit < 0 {
		limit = time.Nanosecond
	}
	return limit.String()
}
