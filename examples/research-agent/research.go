package main

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
)

const (
	// approval is the key of the question whose answer is yes or no.
	approval        = "approval"
	approvalTimeout = 24 * time.Hour
	// longestStep is what workload.yaml declares.
	longestStep = time.Minute
)

// Each prompt is one call to the model, and one step.
var prompts = []string{
	"List what one must know to answer my question.",
	"Work through that list, and say what is uncertain.",
	"Now write a short answer.",
}

// state is the checkpoint: all that another pod needs to go on.
type state struct {
	Step     int       `json:"step"`
	Messages []message `json:"messages"`
}

type result struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
	Sent     bool   `json:"sent"`
	// Receipt is the webhook's reply.
	Receipt string `json:"receipt,omitempty"`
}

// research is called at the start, and again after each handoff, crash or wait.
func research(ctx context.Context, run *agentdrain.Run) ([]byte, error) {
	s, err := restore(ctx, run)
	if err != nil {
		return nil, err
	}
	for s.Step < len(prompts) {
		s.Messages = append(s.Messages, message{"user", prompts[s.Step]})
		text, err := chat(ctx, s.Messages, func(token string) error { return run.Emit(ctx, []byte(token)) })
		if err != nil {
			return nil, err
		}
		s.Messages = append(s.Messages, message{"assistant", text})
		s.Step++
		if err := run.Checkpoint(ctx, encode(s)); err != nil {
			return nil, err
		}
	}

	// The answer is in the checkpoint, so what is approved is what is sent, on whichever pod.
	outcome := result{Question: string(run.Input), Answer: s.Messages[len(s.Messages)-1].Content}
	approved, err := askToSend(ctx, run, outcome.Answer)
	if err != nil {
		return nil, err
	}
	if !approved {
		return encode(outcome), nil
	}

	// If your webhook honours Idempotency-Key, add agentdrain.Idempotent(), and no crash needs an operator.
	receipt, err := run.Effect(ctx, "send", func(ctx context.Context, key string) ([]byte, error) {
		return send(ctx, key, outcome.Answer)
	}, agentdrain.Fingerprint(outcome.Answer), agentdrain.Within(30*time.Second))
	if err != nil {
		return nil, err
	}
	outcome.Sent, outcome.Receipt = true, string(receipt)
	return encode(outcome), nil
}

// askToSend parks the run until someone says yes or no. No answer in time is a no.
func askToSend(ctx context.Context, run *agentdrain.Run, text string) (approved bool, err error) {
	for {
		answer, err := run.Ask(ctx, approval, []byte("Send this?\n\n"+text), approvalTimeout)
		switch {
		case errors.Is(err, agentdrain.ErrTimedOut):
			return false, nil
		case err != nil:
			return false, err
		case string(answer) == "yes", string(answer) == "no":
			return string(answer) == "yes", nil
		}
		if err := run.Reopen(ctx, approval, "answer yes or no", approvalTimeout); err != nil {
			return false, err
		}
	}
}

// restore returns the last checkpoint, or else the question after the thread's previous turn.
func restore(ctx context.Context, run *agentdrain.Run) (s state, err error) {
	if run.State != nil {
		err = json.Unmarshal(run.State, &s)
		return s, err
	}
	previous, err := run.Previous(ctx)
	if errors.Is(err, agentdrain.ErrExpired) {
		s.Messages, err = []message{{"system", "The earlier turns of this conversation have expired. Say so if the question depends on them."}}, nil
	}
	if previous != nil {
		var turn result
		err = json.Unmarshal(previous, &turn)
		s.Messages = []message{{"user", turn.Question}, {"assistant", turn.Answer}}
	}
	s.Messages = append(s.Messages, message{"user", string(run.Input)})
	return s, err
}

// encode is for plain data, which cannot fail to marshal.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}
