package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
	"github.com/agentdrain/agentdrain/internal/controller/rollout"
	"github.com/agentdrain/agentdrain/internal/run"
)

type reconciler struct {
	client   client.Client
	live     client.Reader
	recorder *recorder
	ledger   *ledgerLink
	refusals *refusalReader
	operator podspec.Operator
	// memos holds a *memo by workload name. No two passes over one workload overlap.
	memos sync.Map
}

// memo spares the API server. Losing it costs a read and a write.
type memo struct {
	workload      types.UID
	namespace     types.UID
	statusWritten time.Time
}

// pass is one round of observe, plan and apply.
type pass struct {
	*reconciler
	rollout.Snapshot
	memo    *memo
	objects map[string]*corev1.Pod
	history history
}

// Reconcile takes one step towards a workload's spec.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	workload := &v1alpha1.AgentWorkload{}
	err := r.client.Get(ctx, request.NamespacedName, workload)
	if apierrors.IsNotFound(err) || workload.DeletionTimestamp != nil {
		return r.reconcileDeleted(ctx, request.NamespacedName)
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	conditionMetric.record(workload)
	p, err := r.observe(ctx, workload)
	if err != nil {
		return reconcile.Result{}, err
	}

	plan := p.decide(ctx)
	applied := p.apply(ctx, &plan)
	if apierrors.HasStatusCause(applied, corev1.NamespaceTerminatingCause) {
		// The workload is about to be deleted too, and that brings another pass.
		return reconcile.Result{}, nil
	}
	again, err := p.publish(ctx, plan.Status)
	if err := errors.Join(applied, err); err != nil {
		return reconcile.Result{}, err
	}
	if p.Refusal != nil {
		// No event says that a quota was raised, or a ServiceAccount created.
		again = sooner(again, p.refusalRetry())
	}
	if p.View == nil {
		again = sooner(again, ledgerRetry)
	}
	if !plan.Wake.IsZero() {
		again = sooner(again, max(time.Until(plan.Wake), time.Millisecond))
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

// reconcileDeleted keeps the ledger told of a deleted workload's pods until they are gone.
// The garbage collector deletes them, and their hooks drain them.
func (r *reconciler) reconcileDeleted(ctx context.Context, name types.NamespacedName) (reconcile.Result, error) {
	r.memos.Delete(name)
	conditionMetric.forget(name)
	_, pods, err := r.listPods(ctx, name, "")
	if err != nil || (len(pods) == 0 && !r.ledger.knows(run.Ref(name))) {
		return reconcile.Result{}, err
	}
	view, err := r.declare(ctx, run.Declaration{Ref: run.Ref(name), Deleted: true, Pods: rollout.Declarations(pods)})
	if err != nil || view != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: ledgerRetry}, nil
}

// sooner takes zero for never.
func sooner(a, b time.Duration) time.Duration {
	if a == 0 {
		return b
	}
	return min(a, b)
}
