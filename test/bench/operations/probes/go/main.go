// The Go SDK's probe. ../../README.md says what it does.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"time"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

var (
	agent = agentdrain.New()
	// A handler takes the sample's payload from payloads, and notes when its operation began and ended.
	payloads     = make(chan []byte, 1)
	began, ended = make(chan time.Time, 1), make(chan time.Time, 1)
	followed     = make(chan struct{}, 1)
	crowds       = make(chan crowd)
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func work(ctx context.Context, operation string, run *agentdrain.Run) (err error) {
	switch operation {
	case "start", "describe":
		return nil
	case "signal":
		if run.Signal == nil {
			return run.Park(ctx, []byte("parked"), "wake", 0)
		}
	case "checkpoint":
		began <- time.Now()
		err = run.Checkpoint(ctx, <-payloads)
	case "effect":
		began <- time.Now()
		_, err = run.Effect(ctx, "call", func(context.Context, string) ([]byte, error) { return <-payloads, nil })
	case "emit":
		for _, event := range [][]byte{[]byte("hello"), <-payloads} {
			began <- time.Now()
			if err := run.Emit(ctx, event); err != nil {
				return err
			}
			<-followed
		}
		return nil
	}
	ended <- time.Now()
	return err
}

func measure(ctx context.Context, id, operation string, payload []byte) (took time.Duration) {
	defer func() { must(agent.Result(ctx, id)) }()
	switch operation {
	case "start":
		began <- time.Now()
		must(agent.Start(ctx, id, operation, payload))
		ended <- time.Now()
	case "describe":
		must(agent.Start(ctx, id, operation, payload))
		must(agent.Result(ctx, id))
		began <- time.Now()
		must(agent.Describe(ctx, id))
		ended <- time.Now()
	case "submit":
		began <- time.Now()
		must(agent.Submit(ctx, id, operation, payload))
	case "signal":
		for info := must(agent.Start(ctx, id, operation, nil)); info.State != agentdrain.Parked; {
			info = must(agent.Describe(ctx, id))
		}
		began <- time.Now()
		must(agent.Signal(ctx, id, agentdrain.Signal{Name: "wake", Payload: payload}))
	default:
		payloads <- payload
		must(agent.Start(ctx, id, operation, nil))
	}
	if operation != "emit" {
		return (<-ended).Sub(<-began)
	}
	for event, err := range agent.Follow(ctx, id, "") {
		if must(event, err).Kind == agentdrain.Data {
			took = time.Since(<-began)
			followed <- struct{}{}
		}
	}
	return took
}

// crowd is what a run of a crowd waits for.
type crowd struct {
	size, steps int
	ended       chan time.Time
}

func joinCrowd(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
	c := <-crowds
	for range c.steps {
		must(0, run.Checkpoint(ctx, noise(c.size)))
	}
	c.ended <- time.Now()
	return nil, nil
}

func measureCrowd(ctx context.Context, id string, size, runs, steps int) (took time.Duration) {
	for i := range runs {
		must(agent.Start(ctx, fmt.Sprint(id, "-", i), "crowd", nil))
	}
	c, began := crowd{size, steps, make(chan time.Time, runs)}, time.Now()
	for range runs {
		crowds <- c
	}
	for i := range runs {
		must(agent.Result(ctx, fmt.Sprint(id, "-", i)))
		took = max(took, (<-c.ended).Sub(began))
	}
	return took
}

func noise(size int) []byte {
	payload := make([]byte, size)
	must(rand.Read(payload))
	return payload
}

func main() {
	ctx := context.Background()
	for _, operation := range []string{"start", "submit", "checkpoint", "effect", "signal", "emit", "describe"} {
		agent.Handle(operation, func(ctx context.Context, run *agentdrain.Run) ([]byte, error) { return nil, work(ctx, operation, run) })
	}
	agent.Handle("crowd", joinCrowd)
	go func() { log.Fatal(agent.Serve(ctx)) }()
	must(agent.AwaitSlots(ctx))
	for {
		var (
			id, operation     string
			size, runs, steps int
		)
		if _, err := fmt.Scan(&id, &operation, &size, &runs, &steps); err != nil {
			return
		}
		if operation == "crowd" {
			fmt.Println(measureCrowd(ctx, id, size, runs, steps).Seconds() * 1000)
		} else {
			fmt.Println(measure(ctx, id, operation, noise(size)).Seconds() * 1000)
		}
	}
}
