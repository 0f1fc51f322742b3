package main

import (
	"context"
	"errors"
	"sync"
	"time"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

var (
	// inboxes holds the channel of each run's latest handler.
	inboxes sync.Map
	// releases holds a channel for each run and key, which a release command closes.
	releases sync.Map
)

func released(c command) chan struct{} {
	channel, _ := releases.LoadOrStore([2]string{c.Run, c.Key}, make(chan struct{}))
	return channel.(chan struct{})
}

func work(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
	inbox := make(chan command, 10_000)
	inboxes.Store(run.ID, inbox)
	var woken any
	if s := run.Signal; s != nil {
		woken = object{"name": s.Name, "data": string(s.Payload), "timedOut": s.TimedOut}
	}
	say(object{"event": "run", "run": run.ID, "epoch": run.Epoch, "key": run.Key, "input": string(run.Input), "state": text(run.State), "signal": woken, "trace": run.Trace})
	for {
		var err error
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case c := <-inbox:
			if c.Parallel {
				go func() { _ = c.reply(act(ctx, run, c)) }()
				continue
			}
			err = c.reply(act(ctx, run, c))
			switch c.Op {
			case "return":
				return []byte(c.Data), nil
			case "throw":
				return nil, errors.New(c.Data)
			}
		}
		if errors.Is(err, agentdrain.ErrStopped) {
			say(object{"event": "left", "run": run.ID, "why": code(err)})
			return nil, err
		}
	}
}

func act(ctx context.Context, run *agentdrain.Run, c command) ([]byte, error) {
	timeout := time.Duration(c.TimeoutMs) * time.Millisecond
	switch c.Op {
	case "checkpoint":
		return nil, run.Checkpoint(ctx, []byte(c.Data))
	case "emit":
		return nil, run.Emit(ctx, []byte(c.Data))
	case "park":
		return nil, run.Park(ctx, []byte(c.Data), c.Name, timeout)
	case "ask":
		answer, err := run.Ask(ctx, c.Key, []byte(c.Data), timeout)
		if errors.Is(err, agentdrain.ErrTimedOut) {
			return nil, nil
		}
		return answer, err
	case "reopen":
		return nil, run.Reopen(ctx, c.Key, c.Data, timeout)
	case "previous":
		return run.Previous(ctx)
	case "effect":
		return effect(ctx, run, c)
	}
	return nil, nil
}

func effect(ctx context.Context, run *agentdrain.Run, c command) ([]byte, error) {
	options := []agentdrain.EffectOption{agentdrain.Within(time.Duration(c.WithinMs) * time.Millisecond)}
	if c.Fingerprint != "" {
		options = append(options, agentdrain.Fingerprint(c.Fingerprint))
	}
	switch c.Recovery {
	case "idempotent":
		options = append(options, agentdrain.Idempotent())
	case "reconcile":
		options = append(options, agentdrain.Reconcile(func(_ context.Context, key string) ([]byte, error) {
			say(object{"event": "reconcile", "run": run.ID, "idempotencyKey": key})
			switch {
			case c.FindsNothing:
				return nil, nil
			case c.Found:
				return []byte("found"), nil
			}
			return nil, agentdrain.ErrNotDone
		}))
	}
	return run.Effect(ctx, c.Key, func(ctx context.Context, key string) ([]byte, error) {
		say(object{"event": "perform", "run": run.ID, "idempotencyKey": key})
		switch c.Perform {
		case "not-done":
			return nil, agentdrain.NotDone(errors.New("refused"))
		case "error":
			return nil, errors.New("timed out")
		case "hang":
			<-ctx.Done()
			return nil, context.Cause(ctx)
		case "held":
			select {
			case <-released(c):
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			}
		}
		return []byte(c.Data), nil
	}, options...)
}
