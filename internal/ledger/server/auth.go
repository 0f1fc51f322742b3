package server

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/agentdrain/agentdrain/internal/ledger/engine"
	"github.com/agentdrain/agentdrain/internal/ledger/podrpc"
	"github.com/agentdrain/agentdrain/internal/run"
)

// Reviewer says who a token belongs to, and what they may do.
type Reviewer interface {
	// PodOf returns the UID of the pod that a sidecar's token is bound to, or ErrBadToken.
	PodOf(ctx context.Context, token string) (string, error)
	// Allow refuses a caller of the runs API who lacks a right on a workload.
	Allow(ctx context.Context, token string, workload run.Ref, need Right) error
	// NamespaceUID returns the UID of the namespace that has a name now, or "" if none has.
	NamespaceUID(ctx context.Context, name string) (string, error)
}

// Right is an RBAC verb on a subresource of agentworkloads.
type Right struct{ Verb, Subresource string }

// Adoption reaches into an earlier namespace, so the right to it must be cluster-wide.
const Adoption = "adoption"

// ErrBadToken says that the token was reviewed and is not valid. Any other error means that the review itself
// failed.
var ErrBadToken = errors.New("the token is not valid for agentdrain")

// authenticatePod returns an error that has a gRPC status.
func (s *Server) authenticatePod(ctx context.Context) (engine.Access, error) {
	e, err := s.ledger.Engine()
	if err != nil {
		return engine.Access{}, withStatus(err)
	}
	tokens := metadata.ValueFromIncomingContext(ctx, podrpc.TokenKey)
	if len(tokens) != 1 {
		return engine.Access{}, status.Error(codes.Unauthenticated, "the call has no token")
	}
	access, err := e.AsPod(ctx, tokens[0], s.reviewer.PodOf)
	return access, withStatus(err)
}

// withStatus gives an error its gRPC status. Clients retry any that is not about who they are.
func withStatus(err error) error {
	switch _, hasStatus := status.FromError(err); {
	case hasStatus:
		return err
	case errors.Is(err, ErrBadToken):
		return status.Error(codes.Unauthenticated, err.Error())
	case errors.Is(err, engine.ErrUnknownPod):
		return status.Error(codes.PermissionDenied, err.Error())
	default:
		return status.Error(codes.Unavailable, err.Error())
	}
}
