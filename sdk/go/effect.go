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

var errNothingFound = errors.New("agentdrain: the reconcile function returned (nil, nil), so the outcome is still unknown: " +
	"return ErrNotDone if the effect did not happen, and a result that is not nil, such as []byte{}, if it did")

type effect struct {
	query     url.Values
	reconcile EffectFunc
	limit     time.Duration
	// invalid is why an option could not be applied.
	invalid error
}

// effectOf is the key of a context value that marks the functions of one run's effects.
type effectOf struct{ run *Run }

func (r *Run) insideEffect(ctx context.Context) bool { return ctx.Value(effectOf{r}) != nil }

// EffectOption describes an effect.
type EffectOption func(*effect)

// Idempotent declares that the destination acts once on each idempotency key, so that an
// attempt of unknown outcome is simply made again.
func Idempotent() EffectOption {
	return func(e *effect) { e.query.Set("recovery", "idempotent") }
}

// Reconcile gives a way to ask the destination about an attempt of unknown outcome. The
// function returns the effect's result if it happened, and ErrNotDone if it did not. The result
// may be empty, but not nil: (nil, nil) could mean either, so Effect returns an error for it.
func Reconcile(find EffectFunc) EffectOption {
	return func(e *effect) {
		e.query.Set("recovery", "reconcile")
		e.reconcile = find
	}
}

// Within bounds the call. A draining pod that has less time left does not begin it.
// Zero is no bound, and a negative one has run out already.
func Within(d time.Duration) EffectOption {
	return func(e *effect) {
		e.query.Set("duration", limitParameter(d))
		e.limit = d
	}
}

// Effect calls perform once for a key, however often the step is repeated: a repeat gets the
// stored result. If an attempt's outcome is unknown, and no option says how to recover, the
// run is Held for an operator. Give it a Fingerprint, so that a call with other arguments
// never gets this one's result.
func (r *Run) Effect(ctx context.Context, key string, perform EffectFunc, options ...EffectOption) ([]byte, error) {
	e := effect{query: url.Values{"key": {key}}}
	for _, option := range options {
		option(&e)
	}
	if e.invalid != nil {
		return nil, fmt.Errorf("agentdrain: effect %q: %w", key, e.invalid)
	}
	intent, err := r.intend(ctx, e.query)
	if err != nil {
		return nil, err
	}
	if intent.verdict() == "replay" {
		return r.read("receipt", url.Values{"key": {key}})
	}
	result, err := e.call(context.WithValue(ctx, effectOf{r}, true), intent, perform)
	return r.conclude(key, result, err)
}

// call performs the effect, unless its reconcile function finds that an earlier attempt did.
func (e *effect) call(ctx context.Context, intent reply, perform EffectFunc) ([]byte, error) {
	if e.limit != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, e.limit)
		defer cancel()
	}
	if intent.verdict() == "reconcile" {
		found, err := e.reconcile(ctx, intent.idempotencyKey)
		if found == nil && err == nil {
			return nil, errNothingFound
		}
		if !errors.Is(err, ErrNotDone) {
			return found, err
		}
	}
	return perform(ctx, intent.idempotencyKey)
}

// intend and conclude write under the run's own context: an intent must not be left half made.
func (r *Run) intend(ctx context.Context, query url.Values) (reply, error) {
	for ctx.Err() == nil {
		intent, err := r.write(r.ctx, "intent", query, nil, ErrFenced)
		if intent.verdict() != "wait" {
			return intent, err
		}
		if err := r.pause(ctx); err != nil {
			return reply{}, err
		}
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
