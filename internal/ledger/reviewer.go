package ledger

import (
	"context"
	"errors"

	"github.com/agentdrain/agentdrain/internal/run"
)

// Reviewer says whose a token is.
type Reviewer interface {
	// PodOf returns the UID of the pod that a sidecar's token is bound to, or ErrBadToken.
	PodOf(ctx context.Context, token string) (string, error)
	// Allow refuses a caller of the admin API who lacks a right on a workload.
	Allow(ctx context.Context, token string, workload run.Ref, need Right) error
	// NamespaceUID returns the UID of the namespace that has a name now, or "" if none has.
	NamespaceUID(ctx context.Context, name string) (string, error)
}

// Right is an RBAC verb on a subresource of agentworkloads.
type Right struct{ Verb, Subresource string }

// Adoption reaches into an earlier namespace, so the right to it must be cluster-wide.
const Adoption = "adoption"

// ErrBadToken says that a token proves nothing, as opposed to a review that could not be had.
var ErrBadToken = errors.New("the token is not valid for agentdrain")
