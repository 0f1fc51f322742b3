package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/chaos/history"
)

const (
	stepTime = 40 * time.Millisecond
	// lateWriteDelay lets a successor start before the old owner writes again.
	lateWriteDelay = 150 * time.Millisecond
	lateWrite      = 1 << 20
)

func serveAgent() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	agent := agentdrain.New()
	agent.Handle("work", func(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
		trail, _, _ := bytes.Cut(run.State, []byte{'\n'})
		o := &owner{Run: run, trail: string(trail)}
		if run.State != nil && !bytes.Equal(run.State, o.state()) {
			o.trail = "corrupt"
		}
		o.report(history.Event{Kind: history.Claimed, Value: o.trail})
		if err := o.work(ctx); err != nil {
			time.AfterFunc(lateWriteDelay, o.writeLate)
			return nil, err
		}
		o.report(history.Event{Kind: history.Returned, Value: o.trail + "end"})
		return []byte(o.trail + "end"), nil
	})
	return agent.Serve(ctx)
}

// owner is one claim of a run. The run's input has a letter for each step, and its state is a
// trail of the epochs that took them, so no two owners ever make the same state.
type owner struct {
	*agentdrain.Run
	trail string
}

// report is one write to a pipe that the whole world shares, so the kernel orders the history.
func (o *owner) report(e history.Event) {
	e.Pod, e.Run, e.Epoch = os.Getenv("POD"), o.ID, o.Epoch
	if err := json.NewEncoder(os.Stdout).Encode(e); err != nil {
		panic(err)
	}
}

func (o *owner) steps() int { return strings.Count(o.trail, ",") }

// state pads the trail after a step L, so that it travels and is stored in chunks. Every padding
// of a run begins alike, and some take more than one transaction.
func (o *owner) state() []byte {
	var padding []byte
	if n := o.steps(); n > 0 && n <= len(o.Input) && o.Input[n-1] == 'L' {
		const shared = 3 * ledgerpb.InlineLimit
		seed := sha256.Sum256([]byte(o.trail))
		padding = make([]byte, shared+int(seed[0])*(2<<10))
		_, _ = rand.NewChaCha8(sha256.Sum256([]byte(o.ID))).Read(padding[:shared])
		_, _ = rand.NewChaCha8(seed).Read(padding[shared:])
	}
	return append([]byte(o.trail+"\n"), padding...)
}

func (o *owner) work(ctx context.Context) error {
	for o.steps() < len(o.Input) {
		letter := o.Input[o.steps()]
		if err := o.effect(ctx, letter); err != nil {
			return err
		}
		time.Sleep(stepTime)
		o.trail += fmt.Sprintf("%d,", o.Epoch)
		if err := o.checkpoint(ctx, letter == 'P'); err != nil {
			return err
		}
	}
	return nil
}

func (o *owner) checkpoint(ctx context.Context, park bool) (err error) {
	o.report(history.Event{Kind: history.Wrote, Write: o.steps(), Value: o.trail})
	if park {
		err = o.Park(ctx, o.state(), "nothing", time.Millisecond)
	} else {
		err = o.Checkpoint(ctx, o.state())
	}
	for reply, kind := range map[error]history.Kind{
		nil: history.Continued, agentdrain.ErrHandedOff: history.HandedOff, agentdrain.ErrParked: history.Parked,
	} {
		if errors.Is(err, reply) {
			o.report(history.Event{Kind: kind, Write: o.steps()})
		}
	}
	return err
}

// writeLate is an agent that ignores being told to stop. The SDK would not send this write, and
// so would hide a ledger that takes it.
func (o *owner) writeLate() {
	if o.trail == "" {
		return
	}
	o.report(history.Event{Kind: history.Wrote, Write: lateWrite, Value: o.trail})
	target := fmt.Sprintf("http://%s/v1/runs/%s/checkpoint?epoch=%d&seq=%d", os.Getenv("AGENTDRAIN_ADDRESS"), o.ID, o.Epoch, lateWrite)
	reply, err := post(context.Background(), target, o.state())
	if kind := map[string]history.Kind{"continue": history.Continued, "stop": history.HandedOff}[string(reply)]; err == nil {
		o.report(history.Event{Kind: kind, Write: lateWrite})
	}
}

// effect makes the call of a step I (idempotent), R (reconciled) or U (with no recovery).
func (o *owner) effect(ctx context.Context, letter byte) error {
	key := string(letter) + strconv.Itoa(o.steps())
	destination := func(verb string) agentdrain.EffectFunc {
		return func(ctx context.Context, idempotencyKey string) ([]byte, error) {
			query := url.Values{"run": {o.ID}, "effect": {key}, "epoch": {strconv.FormatInt(o.Epoch, 10)}}
			if letter == 'I' {
				query.Set("once", idempotencyKey)
			}
			receipt, err := post(ctx, os.Getenv("DESTINATION")+verb+"?"+query.Encode(), nil)
			if err == nil && len(receipt) == 0 {
				return nil, agentdrain.ErrNotDone
			}
			return receipt, err
		}
	}
	options, isEffect := map[byte][]agentdrain.EffectOption{
		'I': {agentdrain.Idempotent()}, 'R': {agentdrain.Reconcile(destination("/find"))}, 'U': nil,
	}[letter]
	if !isEffect {
		return nil
	}
	receipt, err := o.Effect(ctx, key, destination("/apply"), options...)
	if err == nil {
		o.report(history.Event{Kind: history.Received, Effect: key, Value: string(receipt)})
	}
	return err
}

// post has a connection to itself, so net/http never repeats it.
func post(ctx context.Context, target string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body)) //nolint:gosec // The suite's own address.
	if err != nil {
		return nil, err
	}
	request.Header.Set("Agentdrain-Protocol", "1")
	request.Close = true
	response, err := http.DefaultClient.Do(request) //nolint:gosec // As above.
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	return io.ReadAll(response.Body)
}
