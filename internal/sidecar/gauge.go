package sidecar

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
)

const (
	// A serving pod's gauge only ranks it as a victim. A draining pod's ends the drain.
	servingScrapes  = 2 * time.Second
	drainingScrapes = 250 * time.Millisecond
)

// notify tells the agent that the drain has begun, until it has heard.
func (s *Sidecar) notify(ctx context.Context) {
	if s.config.Notify == nil || !s.pod.await(ctx, func() time.Time { return when(!s.pod.drainBegan.IsZero()) }) {
		return
	}
	app := newAppClient(s.config.PodIPs)
	for tries := 0; ; tries++ {
		err := app.call(ctx, http.MethodPost, *s.config.Notify, func(io.Reader) error { return nil })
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
	p, app, failing := s.pod, newAppClient(s.config.PodIPs), false
	for more := s.config.InFlight != nil; more; {
		var quiet bool
		// Work may still arrive until requests have stopped and the worker has stopped pulling.
		p.update(func() { quiet = time.Now().After(p.propagated()) && (s.config.Notify == nil || p.notified) })
		value, err := scrape(ctx, app, *s.config.InFlight)
		if err != nil && !failing && ctx.Err() == nil {
			s.log.Warn("The gauge of drain.inFlight cannot be read; a drain waits until it can", "error", err)
		}
		failing = err != nil
		p.update(func() {
			if err == nil {
				p.gauge = value
			}
			if err == nil && value == 0 && quiet || p.stopping() && app.exited(err) {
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

func scrape(ctx context.Context, app *appClient, gauge podconfig.Gauge) (value int64, err error) {
	err = app.call(ctx, http.MethodGet, gauge.Endpoint, func(page io.Reader) (err error) {
		value, err = sumGauge(page, gauge.Metric)
		return err
	})
	return value, err
}
