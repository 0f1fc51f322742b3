package sidecar

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"google.golang.org/grpc"

	"github.com/agentdrain/agentdrain/internal/ledger/ledgerpb"
	"github.com/agentdrain/agentdrain/internal/ledger/podrpc"
)

// reviewingLedger accepts a new token only while the API server is up.
type reviewingLedger struct {
	podrpc.LedgerClient
	token     *token
	apiServer atomic.Bool
	accepted  atomic.Value
}

func (l *reviewingLedger) Describe(ctx context.Context, _ *ledgerpb.DescribeRequest, _ ...grpc.CallOption) (*ledgerpb.Reply, error) {
	if !l.apiServer.Load() {
		return nil, errors.New("no review")
	}
	metadata, err := l.token.GetRequestMetadata(ctx)
	l.accepted.Store(metadata[podrpc.TokenKey])
	return nil, err
}

func TestARenewedTokenIsUsedOnlyOnceTheLedgerHasAcceptedIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var file atomic.Value
		file.Store("old")
		ledger := &reviewingLedger{token: &token{read: func() (string, error) { return file.Load().(string), nil }}}
		expectToken := func(want string) {
			time.Sleep(2 * tokenCheck)
			g.Expect(ledger.token.GetRequestMetadata(t.Context())).To(HaveKeyWithValue(podrpc.TokenKey, want))
		}
		go ledger.token.keepFresh(t.Context(), ledger)
		expectToken("old")
		file.Store("new")
		expectToken("old")
		ledger.apiServer.Store(true)
		expectToken("new")
		g.Expect(ledger.accepted.Load()).To(Equal("new"))
	})
}
