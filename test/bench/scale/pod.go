package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/agentdrain/agentdrain/test/bench/stack"
)

var loopback = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2}}

// pod is a real sidecar, with an agent that holds its runs and does nothing unasked.
type pod struct {
	address string
	// stop ends the sidecar with no word to the ledger, and stopped is closed when it has ended.
	stop    context.CancelFunc
	stopped chan struct{}
	held    atomic.Int64
}

// claim is a run, as its owner knows it.
type claim struct {
	Type, Run string
	Epoch     int64

	pod *pod
	seq int
}

// startPod returns when the agent has attached. Each run that the pod is given goes to claims.
func startPod(ctx context.Context, s *stack.Scope, ledger *stack.Ledger, uid string, claims chan<- *claim) *pod {
	life, stop := context.WithCancel(ctx)
	p := &pod{address: stack.ServeSidecar(life, s, uid, ledger.PodConfig).Address, stop: stop, stopped: make(chan struct{})}
	stream, err := p.open(context.WithoutCancel(ctx), "processes/agent/attach", []byte(`{"handlers": ["work"]}`))
	s.Must(err)
	go func() {
		defer close(p.stopped)
		defer stream.Close()
		for decoder := json.NewDecoder(stream); ; {
			c := &claim{pod: p}
			if decoder.Decode(c) != nil {
				return
			}
			if c.Type == "run" {
				p.held.Add(1)
				select {
				case claims <- c:
				case <-ctx.Done():
				}
			}
		}
	}()
	return p
}

func (p *pod) open(ctx context.Context, path string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+p.address+"/v1/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Agentdrain-Protocol", "1")
	response, err := loopback.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		message, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s: %s: %s", path, response.Status, message)
	}
	return response.Body, nil
}

func (p *pod) call(ctx context.Context, path string, body []byte) error {
	reply, err := p.open(ctx, path, body)
	if err != nil {
		return err
	}
	defer reply.Close()
	_, err = io.Copy(io.Discard, reply)
	return err
}

func (c *claim) write(ctx context.Context, verb string, body []byte) error {
	c.seq++
	return c.pod.call(ctx, fmt.Sprintf("runs/%s/%s?epoch=%d&seq=%d", c.Run, verb, c.Epoch, c.seq), body)
}
