package controller

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
	"github.com/agentdrain/agentdrain/internal/controller/rollout"
)

// apply carries out as much of a plan as it can. A drain only marks its pod here: the mark
// brings another pass, which declares it, so the ledger never drains a pod that looks serving.
func (p *pass) apply(ctx context.Context, plan *rollout.Plan) error {
	var failures []error
	for _, drain := range plan.Drain {
		failures = append(failures, p.markDraining(ctx, drain))
	}
	for _, name := range plan.Delete {
		failures = append(failures, p.deletePod(ctx, p.objects[name]))
	}
	for name, shield := range plan.Shield {
		failures = append(failures, patch(ctx, p.client, p.objects[name], func(pod *corev1.Pod) { podspec.SetShield(pod, shield) }))
	}
	// No pod is made from a revision that could not be made again.
	err := p.recordTarget(ctx)
	if err == nil {
		err = p.create(ctx, plan)
	}
	return errors.Join(append(failures, err, p.adoptOrphans(ctx), p.pruneHistory(ctx))...)
}

func (p *pass) markDraining(ctx context.Context, drain rollout.Drain) error {
	pod := p.objects[drain.Pod]
	err := patch(ctx, p.client, pod, func(pod *corev1.Pod) { podspec.MarkDraining(pod, drain.Reason, drain.NoWait) })
	if err == nil {
		p.announce(pod, "PodDraining", "Draining pod %s (%s)", pod.Name, drain.Reason)
	}
	return err
}

// deletePod leaves the pod its whole grace period, for its own cleanup.
func (p *pass) deletePod(ctx context.Context, pod *corev1.Pod) error {
	err := p.client.Delete(ctx, pod.DeepCopy(), client.Preconditions{UID: &pod.UID})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("deleting pod %s: %w", pod.Name, err)
	}
	p.announce(pod, "PodDeleted", "Deleted pod %s", pod.Name)
	return nil
}

// adoptOrphans takes back what `kubectl delete --cascade=orphan` left.
func (p *pass) adoptOrphans(ctx context.Context) error {
	var orphans []client.Object
	note := func(object client.Object) {
		if metav1.GetControllerOfNoCopy(object) == nil && object.GetDeletionTimestamp() == nil {
			orphans = append(orphans, object)
		}
	}
	for _, pod := range p.objects {
		note(pod)
	}
	for i := range p.history.stored {
		note(&p.history.stored[i])
	}
	if len(orphans) == 0 {
		return nil
	}
	// The cache may show the orphans before the deletion that made them. Adopting them then would delete them.
	live := &v1alpha1.AgentWorkload{}
	err := p.live.Get(ctx, client.ObjectKeyFromObject(p.Workload), live)
	if err != nil || live.UID != p.Workload.UID || live.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	var failures []error
	for _, orphan := range orphans {
		failures = append(failures, patch(ctx, p.client, orphan, func(object client.Object) {
			object.SetOwnerReferences(append(object.GetOwnerReferences(), *metav1.NewControllerRef(live, v1alpha1.WorkloadKind)))
		}))
	}
	return errors.Join(failures...)
}

// patch sends what change does to a copy of a cached object. An object that is gone needs no change.
func patch[T client.Object](ctx context.Context, c client.Client, cached T, change func(T)) error {
	changed := cached.DeepCopyObject().(T)
	change(changed)
	if err := c.Patch(ctx, changed, client.MergeFrom(cached)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("patching %s: %w", cached.GetName(), err)
	}
	return nil
}
