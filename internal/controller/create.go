package controller

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	namerand "k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/internal/controller/podspec"
	"github.com/agentdrain/agentdrain/internal/controller/rollout"
)

const (
	suffixLength = 5
	// maxBurst bounds the pods that one pass creates, since a sidecar cannot attach until the next declares it.
	maxBurst = 25
)

// decide plans, having made sure that no running pod is given up for one that cannot be created.
func (p *pass) decide(ctx context.Context) rollout.Plan {
	plan := rollout.Decide(&p.Snapshot)
	if !plan.Unproven {
		return plan
	}
	// Nothing of a dry run reaches the cache, so no read must wait for it.
	_, refusal, _ := p.createPod(ctx, p.history.target, client.DryRunAll, client.DisableReadYourWritesConsistency)
	if refusal == nil || refusal.Kind == rollout.NoRoom {
		return plan
	}
	p.Refusal = refusal
	return rollout.Decide(&p.Snapshot)
}

// create makes the plan's pods. A refusal is no error: it goes into the plan's status.
func (p *pass) create(ctx context.Context, plan *rollout.Plan) error {
	if plan.Create == 0 {
		return nil
	}
	revision, err := p.history.revision(plan.Revision)
	if err != nil {
		return err
	}
	for range min(plan.Create, maxBurst) {
		pod, refusal, err := p.createPod(ctx, revision)
		if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			return err
		}
		if refusal != nil {
			p.Refusal = cmp.Or(p.Refusal, refusal)
			refused := rollout.Decide(&p.Snapshot)
			plan.Status, plan.Wake = refused.Status, refused.Wake
			return nil
		}
		p.announce(pod, "PodCreated", "Created pod %s", pod.Name)
	}
	return nil
}

// createPod returns a failure both as a refusal and as it came.
func (p *pass) createPod(ctx context.Context, revision podspec.Revision, options ...client.CreateOption) (*corev1.Pod, *rollout.Refusal, error) {
	identity := podspec.Identity{Suffix: namerand.String(suffixLength), HookSecret: rand.Text()}
	pod, err := podspec.Build(p.Workload, revision, p.operator, identity)
	if err != nil {
		return nil, &rollout.Refusal{Kind: rollout.Invalid, Message: err.Error()}, err
	}
	name := pod.Name
	if err := p.client.Create(ctx, pod, options...); err != nil {
		// What is random in a message would make a status write of every attempt.
		message := strings.NewReplacer(name, strings.TrimSuffix(name, identity.Suffix), identity.HookSecret, "").Replace(err.Error())
		return nil, &rollout.Refusal{Kind: refusalKind(err), Message: message}, err
	}
	return pod, nil, nil
}

// refusalKind goes by the text of a 403, which is all that tells one admission plugin from another.
func refusalKind(err error) rollout.RefusalKind {
	forbidden := func(text string) bool { return apierrors.IsForbidden(err) && strings.Contains(err.Error(), text) }
	switch {
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), forbidden("violates PodSecurity"):
		return rollout.Invalid
	case forbidden("exceeded quota"):
		return rollout.NoRoom
	default:
		return rollout.Denied
	}
}

// refusalRetry backs off for as long as the workload has made no progress.
func (p *pass) refusalRetry() time.Duration {
	if p.Refusal.Kind == rollout.Invalid {
		return time.Minute
	}
	var stuck time.Duration
	if since := p.Workload.Status.LastProgressTime; since != nil {
		stuck = p.Now.Sub(since.Time)
	}
	return min(max(stuck/2, time.Second), maxRetry)
}
