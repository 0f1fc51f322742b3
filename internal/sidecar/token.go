package sidecar

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/ledger/podrpc"
)

const tokenCheck = time.Minute

// token proves the pod to the ledger. The one that the ledger last accepted stays good after it
// has expired, and while the API server is down, so it is kept in place of a newer one.
type token struct {
	read func() (string, error)
	held atomic.Pointer[string]
}

type offered struct{}

// GetRequestMetadata implements credentials.PerRPCCredentials.
func (t *token) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	if fresh, ok := ctx.Value(offered{}).(string); ok {
		return map[string]string{podrpc.TokenKey: fresh}, nil
	}
	held := t.held.Load()
	if held == nil {
		fresh, err := t.read()
		if err != nil {
			return nil, err
		}
		held = &fresh
		t.held.Store(held)
	}
	return map[string]string{podrpc.TokenKey: *held}, nil
}

// RequireTransportSecurity implements credentials.PerRPCCredentials.
func (*token) RequireTransportSecurity() bool { return true }

func (t *token) forget() { t.held.Store(nil) }

// keepFresh has each renewed token accepted, since that is the one a restarted sidecar will have.
func (t *token) keepFresh(ctx context.Context, client podrpc.LedgerClient) {
	for ticker := time.Tick(tokenCheck); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker:
		}
		fresh, err := t.read()
		if held := t.held.Load(); err != nil || held == nil || fresh == *held {
			continue
		}
		if _, err := client.Describe(context.WithValue(ctx, offered{}, fresh), &ledgerpb.DescribeRequest{}); err == nil {
			t.held.Store(&fresh)
		}
	}
}
