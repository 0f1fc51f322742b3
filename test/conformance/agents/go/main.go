// The Go SDK's puppet. ../../README.md says what it does.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

type command struct {
	ID                                         int
	Op, Run, Data, Key, Name, SignalID, Cursor string
	Recovery, Perform, Fingerprint             string
	TimeoutMs, WithinMs                        int64
	Trace                                      map[string]string
	Found, FindsNothing, Parallel              bool
}

type object = map[string]any

var (
	agent    = agentdrain.New()
	printing sync.Mutex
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

// reply reports a command's outcome, and returns its error.
func (c command) reply(value []byte, err error) error {
	if err != nil {
		say(object{"id": c.ID, "error": code(err)})
	} else {
		say(object{"id": c.ID, "value": text(value)})
	}
	return err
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
	if err := agent.Serve(ctx); err != nil {
		log.Print(err)
	}
}

func listen() {
	for lines := json.NewDecoder(os.Stdin); ; {
		var c command
		if lines.Decode(&c) != nil {
			return
		}
		switch c.Op {
		case "checkpoint", "emit", "park", "ask", "reopen", "previous", "effect", "return", "throw":
			inbox, _ := inboxes.Load(c.Run)
			inbox.(chan command) <- c
		case "release":
			close(released(c))
			_ = c.reply(nil, nil)
		case "start", "submit", "signal", "answer":
			go deliver(context.Background(), c)
		default:
			go func() { _ = c.reply(obey(context.Background(), c)) }()
		}
	}
}

// deliver makes one of the calls that can be a duplicate.
func deliver(ctx context.Context, c command) {
	var (
		info agentdrain.Info
		err  error
	)
	switch c.Op {
	case "start":
		info, err = agent.Start(ctx, c.Run, "work", []byte(c.Data), agentdrain.Key(c.Key), agentdrain.Trace(c.Trace))
	case "submit":
		info, err = agent.Submit(ctx, c.Run, "work", []byte(c.Data), agentdrain.Key(c.Key), agentdrain.Trace(c.Trace))
	case "signal":
		info, err = agent.Signal(ctx, c.Run, agentdrain.Signal{Name: c.Name, ID: c.SignalID, Payload: []byte(c.Data)})
	case "answer":
		info, err = agent.Answer(ctx, c.Run, c.Key, []byte(c.Data))
	}
	if err != nil {
		_ = c.reply(nil, err)
		return
	}
	say(object{"id": c.ID, "value": info.State, "duplicate": info.Duplicate})
}

func summary(info agentdrain.Info, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	questions, signals := []object{}, []object{}
	for _, question := range info.Questions {
		questions = append(questions, object{"key": question.Key, "payload": question.Payload, "rejected": question.Rejected})
	}
	for _, signal := range info.UntakenSignals {
		signals = append(signals, object{"name": signal.Name, "id": signal.ID})
	}
	return json.Marshal(object{"state": info.State, "cause": info.Cause, "questions": questions, "untakenSignals": signals, "mismatch": info.Mismatch})
}

func obey(ctx context.Context, c command) ([]byte, error) {
	state := func(info agentdrain.Info, err error) ([]byte, error) { return []byte(info.State), err }
	switch c.Op {
	case "info":
		return summary(agent.Describe(ctx, c.Run))
	case "describe":
		return state(agent.Describe(ctx, c.Run))
	case "cancel":
		return state(agent.Cancel(ctx, c.Run))
	case "retry":
		return state(agent.Retry(ctx, c.Run))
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
