package agentdrain

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"
)

// EffectFunc makes a call to the outside, and returns what a replay should get in its place.
// The idempotency key is a UUID that is the same for each attempt. Unless the effect is
// Idempotent, it must not retry: net/http does, for a request with an Idempotency-Key and a GetBody.
type EffectFunc func(ctx context.Context, idempotencyKey string) ([]byte, error)

// ErrNotDone marks an error which proves that an effect did not happen, so that it may be tried
// again. Any other error leaves the outcome unknown.
var ErrNotDone = errors.New("agentdrain: the effect did not happen")

// NotDone wraps an error with ErrNotDone.
func NotDone(err error) error { return fmt.Errorf("%w: %w", ErrNotDone, err) }

type effect struct {
	query     url.Values
	reconcile EffectFunc
	limit     time.Duration
}

// EffectOption describes an effect.
type EffectOption func(*effect)

// Idempotent declares that the destination acts once on each idempotency key, so that an
// attempt of unknown outcome is simply made again.
func Idempotent() EffectOption {
	return func(e *effect) { e.query.Set("recovery", "idempotent") }
}

// Reconcile gives a way to ask the destination about an attempt of unknown outcome. The
// function returns the effect's result if it happened, and ErrNotDone if it did not.
func Reconcile(find EffectFunc) EffectOption {
	return func(e *effect) {
		e.query.Set("recovery", "reconcile")
		e.reconcile = find
	}
}

// Within bounds the call. A draining pod that has less time left does not begin it.
func Within(d time.Duration) EffectOption {
	return func(e *effect) {
		e.query.Set("duration", d.String())
		e.limit = d
	}
}

// Effect calls perform once for a key, however often the step is repeated: a repeat gets the
// stored result. If an attempt's outcome is unknown, and no option says how to recover, the
// run is Held for an operator.
func (r *Run) Effect(ctx context.Context, key string, perform EffectFunc, options ...EffectOption) ([]byte, error) {
	e := effect{query: url.Values{"key": {key}}}
	for _, option := range options {
		option(&e)
	}
	intent, err := r.intend(ctx, e.query)
	if err != nil {
		return nil, err
	}
	verdict := string(intent.body)
	if verdict == "replay" {
		return r.read("receipt", url.Values{"key": {key}})
	}
	if e.limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, e.limit)
		defer cancel()
	}
	result, err := []byte(nil), ErrNotDone
	if verdict == "reconcile" {
		result, err = e.reconcile(ctx, intent.idempotencyKey)
	}
	if errors.Is(err, ErrNotDone) {
		result, err = perform(ctx, intent.idempotencyKey)
	}
	return r.conclude(key, result, err)
}

// intend and conclude write under the run's own context: an intent must not be left half made.
func (r *Run) intend(ctx context.Context, query url.Values) (reply, error) {
	for ctx.Err() == nil {
		intent, err := r.write(r.ctx, "intent", query, nil, ErrFenced)
		if string(intent.body) != "wait" {
			return intent, err
		}
		time.Sleep(maxBackoff)
	}
	return reply{}, context.Cause(ctx)
}

func (r *Run) conclude(key string, result []byte, err error) ([]byte, error) {
	if err == nil {
		if _, err = r.write(r.ctx, "receipt", url.Values{"key": {key}}, result, ErrStopped); err == nil {
			return result, nil
		}
	}
	outcome := "unknown"
	if errors.Is(err, ErrNotDone) {
		outcome = "not-done"
	}
	_, unwritten := r.write(r.ctx, "receipt", url.Values{"key": {key}, "outcome": {outcome}}, nil, ErrStopped)
	return nil, errors.Join(err, unwritten)
}
