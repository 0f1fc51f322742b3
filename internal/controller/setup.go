// Package controller observes workloads, has package rollout decide, and applies the plan.
//
// It keeps nothing that matters in memory: decisions are on the pods, and runs are in the ledger.
// While it is down agents still run, checkpoint and drain, but no pod is created or deleted.
package controller

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/control"
	"github.com/agentdrain/agentdrain/internal/podspec"
)

//go:generate controller-gen rbac:roleName=agentdrain-controller paths=. output:rbac:dir=../../config/rbac

// +kubebuilder:rbac:groups=agentdrain.dev,resources=agentworkloads,verbs=get;list;watch
// +kubebuilder:rbac:groups=agentdrain.dev,resources=agentworkloads/status;agentworkloads/finalizers,verbs=update
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get
// +kubebuilder:rbac:groups=apps,resources=controllerrevisions,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch
// +kubebuilder:rbac:namespace=agentdrain-system,groups="",resources=secrets,verbs=create
// +kubebuilder:rbac:namespace=agentdrain-system,groups="",resources=secrets,resourceNames=agentdrain-ca,verbs=get
// +kubebuilder:rbac:namespace=agentdrain-system,groups="",resources=events,verbs=create;patch
// +kubebuilder:rbac:namespace=agentdrain-system,groups=coordination.k8s.io,resources=leases,verbs=get;create;update

const (
	reporter = "agentdrain.dev/controller"
	workers  = 8
	// passTimeout frees a worker whose cache has stopped following the API server.
	passTimeout = time.Minute
	minRetry    = 50 * time.Millisecond
	maxRetry    = 15 * time.Second
)

// Scheme holds the types that the controller uses.
func Scheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, eventsv1.AddToScheme, v1alpha1.AddToScheme)
	return scheme, groups.AddToScheme(scheme)
}

// NewManager returns a manager that runs the controller. It sets the options' scheme, cache and client.
func NewManager(config *rest.Config, options manager.Options, ledger *control.Client, operator podspec.Operator) (manager.Manager, error) {
	ours, err := labels.Parse(v1alpha1.WorkloadLabel)
	if err != nil {
		return nil, err
	}
	if options.Scheme, err = Scheme(); err != nil {
		return nil, err
	}
	options.Cache.DefaultTransform = cache.TransformStripManagedFields()
	options.Cache.ByObject = map[client.Object]cache.ByObject{
		&corev1.Pod{}:                {Label: ours, Transform: slimPod},
		&appsv1.ControllerRevision{}: {Label: ours},
	}
	// A pass that did not see the last one's writes would create or drain too many pods.
	options.Client.Cache = &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, fmt.Errorf("creating the manager: %w", err)
	}

	r := &reconciler{
		client: mgr.GetClient(), live: mgr.GetAPIReader(), recorder: mgr.GetEventRecorder(reporter),
		ledger: &ledgerLink{client: ledger}, operator: operator,
	}
	for _, kind := range []client.Object{&corev1.Pod{}, &appsv1.ControllerRevision{}} {
		if err := mgr.GetFieldIndexer().IndexField(context.Background(), kind, workloadIndex, workloadName); err != nil {
			return nil, err
		}
	}
	return mgr, builder.ControllerManagedBy(mgr).
		For(&v1alpha1.AgentWorkload{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		// By label, not by owner: pods outlive a deleted workload, and the ledger must hear of them.
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(workloadOf)).
		Watches(&appsv1.ControllerRevision{}, handler.EnqueueRequestsFromMapFunc(workloadOf)).
		WatchesRawSource(source.Func(r.ledger.start)).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			ReconciliationTimeout:   passTimeout,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](minRetry, maxRetry),
		}).
		Complete(r)
}

const workloadIndex = "workload"

func workloadName(object client.Object) []string {
	return []string{object.GetLabels()[v1alpha1.WorkloadLabel]}
}

func workloadOf(_ context.Context, object client.Object) []reconcile.Request {
	return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: object.GetNamespace(), Name: workloadName(object)[0]}}}
}

// slimPod drops the bulk of a pod before it is cached. Cached pods are patched, never updated.
func slimPod(object any) (any, error) {
	if pod, ok := object.(*corev1.Pod); ok {
		pod.ManagedFields = nil
		pod.Spec = corev1.PodSpec{TerminationGracePeriodSeconds: pod.Spec.TerminationGracePeriodSeconds}
	}
	return object, nil
}
