// Package controllerrpc is the controller's client of the ledger: JSON over mutual TLS.
package controllerrpc

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/agentdrain/agentdrain/internal/run"
)

const (
	// Port is the ledger's port for the controller.
	Port = 8443

	// DeclarePath takes a run.Declaration and returns a run.View.
	DeclarePath = "/control/v1/declare"
	// WatchPath streams a run.Ref for each workload whose View may have changed.
	WatchPath = "/control/v1/watch"

	declareTimeout = 5 * time.Second
)

// Client calls one ledger.
type Client struct {
	base string
	http *http.Client
}

// NewClient returns a client of the ledger at a host and port.
func NewClient(address string, config *tls.Config) *Client {
	return &Client{base: "https://" + address, http: &http.Client{Transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: time.Second}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: 3 * time.Second,
		ForceAttemptHTTP2:   true,
		// A ledger whose node lost power closes nothing.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 2 * time.Second, PingTimeout: 3 * time.Second},
	}}}
}

// Declare commits what the controller knows of a workload, and returns the account that results.
func (c *Client) Declare(ctx context.Context, declaration run.Declaration) (*run.View, error) {
	ctx, cancel := context.WithTimeout(ctx, declareTimeout)
	defer cancel()
	request, err := json.Marshal(declaration)
	if err != nil {
		return nil, err
	}
	body, err := c.post(ctx, DeclarePath, request)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	view := &run.View{}
	if err := json.NewDecoder(body).Decode(view); err != nil {
		return nil, fmt.Errorf("reading the ledger's view: %w", err)
	}
	return view, nil
}

// Watch calls changed for every workload that the ledger knows, deleted ones included, and
// again whenever one changes: within moments during a drain, and otherwise at most once a
// second. It returns, always with an error, when the ledger is lost or ctx ends.
func (c *Client) Watch(ctx context.Context, changed func(run.Ref)) error {
	body, err := c.post(ctx, WatchPath, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	for decoder := json.NewDecoder(body); ; {
		var ref run.Ref
		if err := decoder.Decode(&ref); err != nil {
			return fmt.Errorf("watching the ledger: %w", err)
		}
		changed(ref)
	}
}

func (c *Client) post(ctx context.Context, path string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		message, _ := io.ReadAll(io.LimitReader(response.Body, 1024))
		return nil, fmt.Errorf("the ledger answered %s: %s", response.Status, bytes.TrimSpace(message))
	}
	return response.Body, nil
}
