// The Go SDK's puppet. ../../README.md says what it does.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

type command struct {
	ID                                                            int
	Op, Run, Data, Key, Name, SignalID, Cursor, Recovery, Perform string
	TimeoutMs, WithinMs                                           int64
	Trace                                                         map[string]string
	Found                                                         bool
}

type object = map[string]any

var (
	agent    = agentdrain.New()
	printing sync.Mutex
	// inboxes holds the channel of each run's latest handler.
	inboxes sync.Map
)

func say(line object) {
	printing.Lock()
	defer printing.Unlock()
	_ = json.NewEncoder(os.Stdout).Encode(line)
}

func text(data []byte) any {
	if data == nil {
		return nil
	}
	return string(data)
}

func code(err error) string {
	for cause, name := range map[error]string{
		agentdrain.ErrHandedOff: "handed_off", agentdrain.ErrParked: "parked", agentdrain.ErrFenced: "fenced", agentdrain.ErrCancelled: "cancelled",
	} {
		if errors.Is(err, cause) {
			return name
		}
	}
	if refusal, ok := errors.AsType[*agentdrain.Error](err); ok {
		return refusal.Code
	}
	if errors.As(err, new(*agentdrain.RunError)) {
		return "failed"
	}
	return "other"
}

func answer(c command, value []byte, err error) {
	if err != nil {
		say(object{"id": c.ID, "error": code(err)})
	} else {
		say(object{"id": c.ID, "value": text(value)})
	}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	closer := func(name string, err error) (string, func(context.Context) error) {
		return name, func(context.Context) error { say(object{"event": "closed", "name": name}); return err }
	}
	agent.OnFlush(closer("telemetry", nil))
	agent.OnShutdown(closer("database", nil))
	agent.OnShutdown(closer("server", errors.New("it fails")))
	agent.Handle("work", work)
	go func() {
		<-agent.Attached()
		say(object{"event": "attached"})
		<-agent.Draining()
		say(object{"event": "draining"})
	}()
	go listen()
	_ = agent.Serve(ctx)
}

func listen() {
	for lines := json.NewDecoder(os.Stdin); ; {
		var c command
		if lines.Decode(&c) != nil {
			return
		}
		switch c.Op {
		case "checkpoint", "emit", "park", "previous", "effect", "return", "throw":
			inbox, _ := inboxes.Load(c.Run)
			inbox.(chan command) <- c
		default:
			go func() {
				value, err := obey(context.Background(), c)
				answer(c, value, err)
			}()
		}
	}
}

func obey(ctx context.Context, c command) ([]byte, error) {
	state := func(info agentdrain.Info, err error) ([]byte, error) { return []byte(info.State), err }
	switch c.Op {
	case "start":
		return state(agent.Start(ctx, c.Run, "work", []byte(c.Data), agentdrain.Key(c.Key), agentdrain.Trace(c.Trace)))
	case "submit":
		return state(agent.Submit(ctx, c.Run, "work", []byte(c.Data), agentdrain.Key(c.Key), agentdrain.Trace(c.Trace)))
	case "describe":
		return state(agent.Describe(ctx, c.Run))
	case "cancel":
		return state(agent.Cancel(ctx, c.Run))
	case "retry":
		return state(agent.Retry(ctx, c.Run))
	case "signal":
		return state(agent.Signal(ctx, c.Run, agentdrain.Signal{Name: c.Name, ID: c.SignalID, Payload: []byte(c.Data)}))
	case "result":
		return agent.Result(ctx, c.Run)
	case "slots":
		free, err := agent.AwaitSlots(ctx)
		return []byte(strconv.Itoa(free)), err
	}
	for event, err := range agent.Follow(ctx, c.Run, c.Cursor) {
		if err != nil {
			return nil, err
		}
		say(object{"event": "follow", "run": c.Run, "kind": event.Kind, "cursor": event.Cursor, "data": string(event.Data)})
	}
	return nil, nil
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
		var (
			value []byte
			err   error
		)
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case c := <-inbox:
			value, err = act(ctx, run, c)
			switch answer(c, value, err); c.Op {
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
	switch c.Op {
	case "checkpoint":
		return nil, run.Checkpoint(ctx, []byte(c.Data))
	case "emit":
		return nil, run.Emit(ctx, []byte(c.Data))
	case "park":
		return nil, run.Park(ctx, []byte(c.Data), c.Name, time.Duration(c.TimeoutMs)*time.Millisecond)
	case "previous":
		return run.Previous(ctx)
	case "effect":
		return effect(ctx, run, c)
	}
	return nil, nil
}

func effect(ctx context.Context, run *agentdrain.Run, c command) ([]byte, error) {
	options := []agentdrain.EffectOption{agentdrain.Within(time.Duration(c.WithinMs) * time.Millisecond)}
	switch c.Recovery {
	case "idempotent":
		options = append(options, agentdrain.Idempotent())
	case "reconcile":
		options = append(options, agentdrain.Reconcile(func(_ context.Context, key string) ([]byte, error) {
			if say(object{"event": "reconcile", "run": run.ID, "idempotencyKey": key}); c.Found {
				return []byte("found"), nil
			}
			return nil, agentdrain.ErrNotDone
		}))
	}
	return run.Effect(ctx, c.Key, func(ctx context.Context, key string) ([]byte, error) {
		switch say(object{"event": "perform", "run": run.ID, "idempotencyKey": key}); c.Perform {
		case "not-done":
			return nil, agentdrain.NotDone(errors.New("refused"))
		case "error":
			return nil, errors.New("timed out")
		case "hang":
			<-ctx.Done()
			return nil, context.Cause(ctx)
		}
		return []byte(c.Data), nil
	}, options...)
}
