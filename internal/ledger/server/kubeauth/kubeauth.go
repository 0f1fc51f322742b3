// Package kubeauth asks the API server whose a token is, and what RBAC lets them do.
package kubeauth

import (
	"context"
	"errors"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authentication "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorization "k8s.io/client-go/kubernetes/typed/authorization/v1"
	core "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/agentdrain/agentdrain/api/runsapi"
	"github.com/agentdrain/agentdrain/internal/ledger/server"
	"github.com/agentdrain/agentdrain/internal/run"
	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
)

type apiReviewer struct {
	tokens authentication.TokenReviewInterface
	access authorization.SubjectAccessReviewInterface
	spaces core.NamespaceInterface
}

// NewReviewer returns a Reviewer that asks the API server.
func NewReviewer(config *rest.Config) (server.Reviewer, error) {
	// A rollout of many pods reviews many tokens at once; the API server has its own fairness.
	config = rest.CopyConfig(config)
	config.QPS = -1
	tokens, tokensErr := authentication.NewForConfig(config)
	access, accessErr := authorization.NewForConfig(config)
	spaces, spacesErr := core.NewForConfig(config)
	if err := errors.Join(tokensErr, accessErr, spacesErr); err != nil {
		return nil, err
	}
	return apiReviewer{tokens.TokenReviews(), access.SubjectAccessReviews(), spaces.Namespaces()}, nil
}

func (a apiReviewer) NamespaceUID(ctx context.Context, name string) (string, error) {
	namespace, err := a.spaces.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("reading the namespace: %w", err)
	}
	return string(namespace.UID), nil
}

func (a apiReviewer) user(ctx context.Context, token, audience string) (user authenticationv1.UserInfo, err error) {
	if token == "" {
		return user, server.ErrBadToken
	}
	review, err := a.tokens.Create(ctx, &authenticationv1.TokenReview{
		Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{audience}},
	}, metav1.CreateOptions{})
	if err != nil {
		return user, fmt.Errorf("reviewing a token: %w", err)
	}
	if !review.Status.Authenticated || !slices.Contains(review.Status.Audiences, audience) {
		return user, server.ErrBadToken
	}
	return review.Status.User, nil
}

func (a apiReviewer) PodOf(ctx context.Context, token string) (string, error) {
	user, err := a.user(ctx, token, podconfig.TokenAudience)
	if err != nil {
		return "", err
	}
	if uids := user.Extra["authentication.kubernetes.io/pod-uid"]; len(uids) == 1 {
		return uids[0], nil
	}
	return "", server.ErrBadToken
}

func (a apiReviewer) Allow(ctx context.Context, token string, workload run.Ref, need server.Right) error {
	user, err := a.user(ctx, token, runsapi.Audience)
	if errors.Is(err, server.ErrBadToken) {
		return run.Errorf(run.CodeUnauthenticated, "the header %s must hold a ServiceAccount's token for the audience %s", runsapi.TokenHeader, runsapi.Audience)
	} else if err != nil {
		return err
	}
	scope := workload
	if need.Subresource == server.Adoption {
		scope = run.Ref{}
	} else if standsFor(user.Username, workload, need) {
		return nil
	}
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Group: "agentdrain.dev", Resource: "agentworkloads", Subresource: need.Subresource, Verb: need.Verb,
			Namespace: scope.Namespace, Name: scope.Name,
		},
	}}
	for key, values := range user.Extra {
		review.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	if review, err = a.access.Create(ctx, review, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("reviewing access: %w", err)
	}
	if !review.Status.Allowed {
		return run.Errorf(run.CodeForbidden, "%s may not %s agentworkloads/%s of %q", user.Username, need.Verb, need.Subresource, workload)
	}
	return nil
}

// standsFor reports whether the user is one of a workload's own two ServiceAccounts, with
// this right. RBAC decides who may mint their tokens.
func standsFor(user string, workload run.Ref, need server.Right) bool {
	prefix := "system:serviceaccount:" + workload.Namespace + ":"
	views := need.Subresource == "runs" && (need.Verb == "get" || need.Verb == "list")
	return user == prefix+runsapi.OperatorAccount(workload.Name) || views && user == prefix+runsapi.ViewerAccount(workload.Name)
}
