package sidecar

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"syscall"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/agentdrain/agentdrain/internal/podconfig"
)

const (
	// A serving pod's gauge only ranks it as a victim. A draining pod's ends the drain.
	servingScrapes  = 2 * time.Second
	drainingScrapes = 250 * time.Millisecond
	agentTimeout    = 5 * time.Second
	maxMetricsBytes = 16 << 20
)

// agentClient ignores proxy settings, which are meant for the agent's own traffic.
var agentClient = &http.Client{Transport: &http.Transport{}, Timeout: agentTimeout}

func callAgent(ctx context.Context, method string, endpoint podconfig.Endpoint, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, method, fmt.Sprintf("http://127.0.0.1:%d%s", endpoint.Port, endpoint.Path), http.NoBody)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "text/plain; version=0.0.4")
	response, err := agentClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s %s answered %s", method, endpoint.Path, response.Status)
	}
	return read(response.Body)
}

// notify tells the agent that the drain has begun, until it has heard.
func (s *Sidecar) notify(ctx context.Context) {
	if s.config.Notify == nil || !s.pod.await(ctx, func() time.Time { return when(!s.pod.drainBegan.IsZero()) }) {
		return
	}
	for tries := 0; ; tries++ {
		err := callAgent(ctx, http.MethodPost, *s.config.Notify, func(io.Reader) error { return nil })
		if err == nil {
			s.pod.update(func() { s.pod.notified = true })
			return
		}
		if tries == 0 {
			s.log.Warn("The agent has not taken drain.notify; trying until it does", "error", err)
		}
		next := time.Now().Add(drainingScrapes)
		if !s.pod.await(ctx, func() time.Time { return next }) {
			return
		}
	}
}

// watchGauge counts the work of an agent that has no SDK. A gauge that cannot be read is not zero.
func (s *Sidecar) watchGauge(ctx context.Context) {
	p, failing := s.pod, false
	for more := s.config.InFlight != nil; more; {
		var quiet bool
		// Work may still arrive until requests have stopped and the worker has stopped pulling.
		p.update(func() { quiet = time.Now().After(p.propagated()) && (s.config.Notify == nil || p.notified) })
		value, err := scrape(ctx, *s.config.InFlight)
		if err != nil && !failing && ctx.Err() == nil {
			s.log.Warn("The gauge of drain.inFlight cannot be read; a drain waits until it can", "error", err)
		}
		failing = err != nil
		p.update(func() {
			if err == nil {
				p.gauge = value
			}
			// Kubernetes reports no container's exit while a pod stops, so a closed port stands for it.
			if err == nil && value == 0 && quiet || p.stopping() && errors.Is(err, syscall.ECONNREFUSED) {
				p.gauge, p.gaugeIdle = 0, true
				p.tellLedger()
			}
		})
		scraped := time.Now()
		more = p.await(ctx, func() time.Time {
			if p.drainBegan.IsZero() {
				return scraped.Add(servingScrapes)
			}
			return scraped.Add(drainingScrapes)
		})
	}
}

func scrape(ctx context.Context, gauge podconfig.Gauge) (value int64, err error) {
	err = callAgent(ctx, http.MethodGet, gauge.Endpoint, func(body io.Reader) (err error) {
		value, err = sumGauge(http.MaxBytesReader(nil, io.NopCloser(body), maxMetricsBytes), gauge.Metric)
		return err
	})
	return value, err
}

// sumGauge adds up the series of a metric. A labelled gauge that has no series yet is zero.
func sumGauge(exposition io.Reader, metric string) (_ int64, err error) {
	defer func() {
		// Prometheus's parser panics on some lines that have no metric name.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the metrics are malformed: %v", cause)
		}
	}()
	text, err := io.ReadAll(exposition)
	if err != nil {
		return 0, err
	}
	text = bytes.ReplaceAll(append(text, '\n'), []byte("\r\n"), []byte("\n"))
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		return 0, err
	}
	family := families[metric]
	if family == nil && !bytes.Contains(text, []byte("# TYPE "+metric+" gauge")) {
		return 0, fmt.Errorf("there is no metric %q", metric)
	}
	sum := 0.0
	for _, series := range family.GetMetric() {
		if series.GetGauge() == nil && series.GetUntyped() == nil {
			return 0, fmt.Errorf("the metric %q is a %s, not a gauge", metric, family.GetType())
		}
		sum += series.GetGauge().GetValue() + series.GetUntyped().GetValue()
	}
	if !(sum >= 0 && sum < math.MaxInt32) {
		return 0, fmt.Errorf("the metric %q reads %v, which is no count of work", metric, sum)
	}
	return int64(math.Ceil(sum)), nil
}
