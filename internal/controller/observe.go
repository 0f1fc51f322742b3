package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/controller/podspec"
	"github.com/agentdrain/agentdrain/internal/controller/rollout"
	"github.com/agentdrain/agentdrain/internal/run"
)

// observe reads a workload's pods and revisions, and exchanges them for the ledger's view.
func (r *reconciler) observe(ctx context.Context, workload *v1alpha1.AgentWorkload) (*pass, error) {
	workload.Spec.Default()
	name := client.ObjectKeyFromObject(workload)
	p := &pass{reconciler: r, Snapshot: rollout.Snapshot{Workload: workload}}
	var err error
	if p.memo, err = r.memoOf(ctx, workload); err != nil {
		return nil, err
	}
	if p.history, err = r.readHistory(ctx, workload); err != nil {
		return nil, err
	}
	p.Target, p.Stored = p.history.target.Hash, p.history.hashes()
	if p.objects, p.Pods, err = r.listPods(ctx, name, workload.UID); err != nil {
		return nil, err
	}
	p.View, err = r.declare(ctx, run.Declaration{
		Ref: run.Ref(name), NamespaceUID: string(p.memo.namespace), Policy: p.Policy(), Pods: rollout.Declarations(p.Pods),
	})
	if p.View == nil && err == nil {
		p.WrongDatabase = r.refusals.current(ctx)
	}
	p.Now = time.Now()
	return p, err
}

func (r *reconciler) memoOf(ctx context.Context, workload *v1alpha1.AgentWorkload) (*memo, error) {
	name := client.ObjectKeyFromObject(workload)
	if kept, ok := r.memos.Load(name); ok && kept.(*memo).workload == workload.UID {
		return kept.(*memo), nil
	}
	namespace := &corev1.Namespace{}
	if err := r.live.Get(ctx, types.NamespacedName{Name: workload.Namespace}, namespace); err != nil {
		return nil, fmt.Errorf("reading the namespace: %w", err)
	}
	fresh := &memo{workload: workload.UID, namespace: namespace.UID}
	r.memos.Store(name, fresh)
	return fresh, nil
}

// listPods returns the pods of a workload's name, those of an earlier workload included.
func (r *reconciler) listPods(ctx context.Context, name types.NamespacedName, owner types.UID) (map[string]*corev1.Pod, []rollout.Pod, error) {
	list := &corev1.PodList{}
	if err := r.client.List(ctx, list, belongingTo(name)...); err != nil {
		return nil, nil, fmt.Errorf("listing pods: %w", err)
	}
	objects, pods, now := make(map[string]*corev1.Pod, len(list.Items)), make([]rollout.Pod, 0, len(list.Items)), time.Now()
	for i := range list.Items {
		object := &list.Items[i]
		declared, ours := podspec.Declare(object, now)
		controller := metav1.GetControllerOfNoCopy(object)
		if !ours || (controller != nil && controller.Kind != v1alpha1.WorkloadKind.Kind) {
			continue
		}
		pod := rollout.Pod{
			PodDeclaration: declared,
			// The garbage collector is about to delete a pod of an earlier workload. An orphan is adopted.
			Serving: podspec.Serving(object) && (controller == nil || controller.UID == owner),
			Created: object.CreationTimestamp.Time,
			Problem: problemOf(object),
			Shield:  podspec.ShieldOf(object),
			Grace:   new(podspec.GracePeriod(object)),
		}
		if declared.Terminating {
			pod.Deadline = object.DeletionTimestamp.Time
		}
		objects[object.Name], pods = object, append(pods, pod)
	}
	return objects, pods, nil
}

// belongingTo lists objects that share memory with the cache: copy one before changing it.
func belongingTo(name types.NamespacedName) []client.ListOption {
	return []client.ListOption{client.InNamespace(name.Namespace), client.MatchingFields{workloadIndex: name.Name}, client.UnsafeDisableDeepCopy}
}

func problemOf(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return condition.Reason
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && waiting.Reason != "PodInitializing" {
			return "container " + container.Name + ": " + waiting.Reason
		}
	}
	return ""
}

// declare returns the ledger's view, or nil. A pod that the ledger has and the cache lacks is
// declared gone only on a live read: it may just have lost its label.
func (r *reconciler) declare(ctx context.Context, declaration run.Declaration) (*run.View, error) {
	view := r.ledger.declare(ctx, declaration)
	if view == nil {
		return nil, nil
	}
	cached := make(map[string]bool, len(declaration.Pods))
	for i := range declaration.Pods {
		cached[declaration.Pods[i].UID] = true
	}
	for _, pod := range view.Pods {
		if cached[pod.UID] {
			continue
		}
		live := &corev1.Pod{}
		err := r.live.Get(ctx, types.NamespacedName{Namespace: declaration.Namespace, Name: pod.Name}, live)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("looking for pod %s: %w", pod.Name, err)
		}
		if string(live.UID) != pod.UID {
			declaration.Gone = append(declaration.Gone, pod.UID)
		}
	}
	if len(declaration.Gone) == 0 {
		return view, nil
	}
	return r.ledger.declare(ctx, declaration), nil
}
