// Package controller observes workloads, has package rollout decide, and applies the plan.
//
// It keeps nothing that matters in memory: decisions are on the pods, and runs are in the ledger.
// While it is down agents still run, checkpoint and drain, but no pod is created or deleted.
package controller

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
	"github.com/agentdrain/agentdrain/internal/ledger/controllerrpc"
)

//go:generate controller-gen rbac:roleName=agentdrain-controller paths=. output:rbac:dir=../../config/rbac

// +kubebuilder:rbac:groups=agentdrain.dev,resources=agentworkloads,verbs=get;list;watch
// +kubebuilder:rbac:groups=agentdrain.dev,resources=agentworkloads/status;agentworkloads/finalizers,verbs=update
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get
// +kubebuilder:rbac:groups=apps,resources=controllerrevisions,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create
// +kubebuilder:rbac:namespace=agentdrain-system,groups="",resources=pods,verbs=get
// +kubebuilder:rbac:namespace=agentdrain-system,groups="",resources=configmaps,resourceNames=agentdrain-database,verbs=get
// +kubebuilder:rbac:namespace=agentdrain-system,groups="",resources=secrets,verbs=create
// +kubebuilder:rbac:namespace=agentdrain-system,groups="",resources=secrets,resourceNames=agentdrain-ca,verbs=get
// +kubebuilder:rbac:namespace=agentdrain-system,groups="",resources=events,verbs=create;patch
// +kubebuilder:rbac:namespace=agentdrain-system,groups=coordination.k8s.io,resources=leases,verbs=get;create;update

const (
	workers = 8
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

// NewManager returns a manager that runs the controller, in the given namespaces or else in all.
// It sets the options' scheme, cache and client, and takes their LeaderElectionNamespace for the operator's own.
func NewManager(config *rest.Config, options manager.Options, ledger *controllerrpc.Client, operator podspec.Operator, namespaces ...string) (manager.Manager, error) {
	var err error
	if options.Scheme, err = Scheme(); err != nil {
		return nil, err
	}
	if options.Cache, options.Client, err = caching(metav1.NamespaceAll); err != nil {
		return nil, err
	}
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, fmt.Errorf("creating the manager: %w", err)
	}
	recorder := newRecorder(mgr.GetClient())
	if err := mgr.Add(recorder); err != nil {
		return nil, err
	}
	refusals := &refusalReader{live: mgr.GetAPIReader(), namespace: options.LeaderElectionNamespace}
	add := func(scope cluster.Cluster, namespace string) error {
		return addController(mgr, scope.GetCache(), &reconciler{
			client: scope.GetClient(), live: scope.GetAPIReader(), recorder: recorder,
			ledger: &ledgerLink{client: ledger, namespace: namespace}, refusals: refusals, operator: operator,
		})
	}
	if len(namespaces) == 0 {
		return mgr, add(mgr, metav1.NamespaceAll)
	}
	// A cache can tell that it has seen a write only if one watch feeds it, so each namespace
	// has a cache and a controller of its own. The manager's cache stays empty.
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		scope, err := namespaceScope(mgr, namespace)
		if err == nil {
			err = add(scope, namespace)
		}
		if err != nil {
			return nil, fmt.Errorf("namespace %q: %w", namespace, err)
		}
	}
	return mgr, nil
}

func caching(namespace string) (cache.Options, client.Options, error) {
	ours, err := labels.Parse(v1alpha1.WorkloadLabel)
	options := cache.Options{
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}:                {Label: ours, Transform: slimPod},
			&appsv1.ControllerRevision{}: {Label: ours},
		},
	}
	if namespace != metav1.NamespaceAll {
		options.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	// A pass that did not see the last one's writes would create or drain too many pods.
	return options, client.Options{Cache: &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}}, err
}

func namespaceScope(mgr manager.Manager, namespace string) (cluster.Cluster, error) {
	if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
		return nil, errors.New(problems[0])
	}
	cacheOptions, clientOptions, err := caching(namespace)
	if err != nil {
		return nil, err
	}
	scope, err := cluster.New(mgr.GetConfig(), func(o *cluster.Options) {
		o.Scheme, o.HTTPClient, o.Cache, o.Client = mgr.GetScheme(), mgr.GetHTTPClient(), cacheOptions, clientOptions
	})
	if err != nil {
		return nil, err
	}
	// As a plain function, or the manager would start nothing until this cache had filled.
	return scope, mgr.Add(manager.RunnableFunc(scope.Start))
}

func addController(mgr manager.Manager, objects cache.Cache, r *reconciler) error {
	options := controller.Options{
		MaxConcurrentReconciles: workers,
		ReconciliationTimeout:   passTimeout,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](minRetry, maxRetry),
	}
	name := "agentworkload"
	if r.ledger.namespace != metav1.NamespaceAll {
		name += "-" + r.ledger.namespace
		// A namespace that was deleted, and its RoleBinding with it, must not stop the others.
		options.CacheSyncTimeout = math.MaxInt64
	}
	watches := builder.ControllerManagedBy(mgr).Named(name).WithOptions(options).
		WatchesRawSource(source.Kind[client.Object](objects, &v1alpha1.AgentWorkload{}, &handler.EnqueueRequestForObject{}, predicate.GenerationChangedPredicate{})).
		WatchesRawSource(source.Func(r.ledger.start))
	for _, kind := range []client.Object{&corev1.Pod{}, &appsv1.ControllerRevision{}} {
		if err := objects.IndexField(context.Background(), kind, workloadIndex, workloadName); err != nil {
			return err
		}
		// By label, not by owner: pods outlive a deleted workload, and the ledger must hear of them.
		watches = watches.WatchesRawSource(source.Kind(objects, kind, handler.EnqueueRequestsFromMapFunc(workloadOf)))
	}
	return watches.Complete(r)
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
