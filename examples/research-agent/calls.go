package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
)

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// chat streams a completion to emit, and returns the whole of it.
func chat(ctx context.Context, messages []message, emit func(token string) error) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, longestStep)
	defer cancel()
	body, err := post(ctx, strings.TrimSuffix(os.Getenv("OPENAI_BASE_URL"), "/")+"/chat/completions",
		http.Header{"Authorization": {"Bearer " + os.Getenv("OPENAI_API_KEY")}},
		map[string]any{"model": os.Getenv("OPENAI_MODEL"), "messages": messages, "stream": true})
	if err != nil {
		return "", fmt.Errorf("calling the model: %w", err)
	}
	defer body.Close()

	var text strings.Builder
	lines := bufio.NewScanner(body)
	for lines.Scan() {
		data, isData := strings.CutPrefix(lines.Text(), "data:")
		if !isData {
			continue
		}
		if strings.TrimSpace(data) == "[DONE]" {
			return text.String(), nil
		}
		var chunk struct{ Choices []struct{ Delta message } }
		if err := json.Unmarshal([]byte(data), &chunk); err != nil {
			return "", fmt.Errorf("reading the model's reply: %w", err)
		}
		if len(chunk.Choices) == 0 || chunk.Choices[0].Delta.Content == "" {
			continue
		}
		token := chunk.Choices[0].Delta.Content
		text.WriteString(token)
		if err := emit(token); err != nil {
			return "", err
		}
	}
	return "", fmt.Errorf("reading the model's reply: %w", cmp.Or(lines.Err(), io.ErrUnexpectedEOF))
}

// send posts a message to the webhook, and returns its reply.
func send(ctx context.Context, idempotencyKey, text string) ([]byte, error) {
	body, err := post(ctx, os.Getenv("WEBHOOK_URL"), http.Header{"Idempotency-Key": {idempotencyKey}}, map[string]string{"text": text})
	if err != nil {
		return nil, fmt.Errorf("calling the webhook: %w", err)
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, 64<<10))
}

func post(ctx context.Context, url string, header http.Header, value any) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(encode(value))) //nolint:gosec // The deployer names the host.
	if err != nil {
		return nil, err
	}
	request.Header = header
	request.Header.Set("Content-Type", "application/json")
	// Otherwise net/http silently repeats a POST with an Idempotency-Key when a reused connection breaks.
	request.GetBody = nil
	response, err := http.DefaultClient.Do(request) //nolint:gosec // As above.
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		detail, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10))
		return nil, fmt.Errorf("%s: %q", response.Status, detail)
	}
	return response.Body, nil
}
