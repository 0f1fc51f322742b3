package engine

import (
	"context"

	"github.com/agentdrain/agentdrain/internal/ledger/store"
)

// post queues a command without waiting for its commit.
func (e *Engine) post(ctx context.Context, c command) error {
	return e.postTo(ctx, e.commands, task{command: c})
}

func (e *Engine) postTo(ctx context.Context, queue chan<- task, t task) error {
	select {
	case queue <- t:
		return nil
	case <-e.stopped:
		return ErrUnavailable
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ask runs a function on the engine, and returns its result once its changes are committed.
func ask[T any](ctx context.Context, e *Engine, question func(*txn) (T, error)) (T, error) {
	return askBy(ctx, e, func(c command) error { return e.post(ctx, c) }, question)
}

// askInBulk is ask for a slice of large work.
func askInBulk[T any](ctx context.Context, e *Engine, question func(*txn) (T, error)) (T, error) {
	return askBy(ctx, e, func(c command) error { return e.postTo(ctx, e.bulk, task{load{bytes: sliceBytes}, c}) }, question)
}

// inBulk is askInBulk for a command that has no result.
func (e *Engine) inBulk(ctx context.Context, c command) error {
	_, err := askInBulk(ctx, e, c.asQuestion)
	return err
}

func (c command) asQuestion(tx *txn) (none struct{}, _ error) {
	c(tx)
	return none, nil
}

// askWithin is ask for a workload's load, within that workload's share of the queue.
func askWithin[T any](ctx context.Context, e *Engine, id store.WorkloadID, l load, question func(*txn) (T, error)) (T, error) {
	return askBy(ctx, e, func(c command) error { return e.postCalls(ctx, id, l, c) }, question)
}

func askBy[T any](ctx context.Context, e *Engine, post func(command) error, question func(*txn) (T, error)) (none T, err error) {
	var (
		result    T
		refusal   error
		committed = make(chan struct{})
	)
	err = post(func(tx *txn) {
		result, refusal = question(tx)
		tx.then(func() { close(committed) })
	})
	if err != nil {
		return none, err
	}
	select {
	case <-committed:
		return result, refusal
	case <-e.stopped:
		return none, ErrUnavailable
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
