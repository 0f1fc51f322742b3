package binding

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
	"github.com/agentdrain/agentdrain/internal/ledger/store"
)

const (
	ledgerSelector = "app.kubernetes.io/name=agentdrain-ledger"
	workloadPage   = 20
)

// survey reads what decide needs to know of the cluster.
func (g *Gate) survey(ctx context.Context, database store.Identity, record record) (situation, error) {
	seen := situation{database: database, record: record}
	pods, err := g.core.Pods(g.Namespace).List(ctx, metav1.ListOptions{LabelSelector: ledgerSelector})
	if err != nil {
		return seen, fmt.Errorf("listing the ledgers' pods: %w", err)
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		if pod.Name == g.Pod {
			seen.self = describePod(pod)
		} else if pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded {
			seen.others = append(seen.others, describePod(pod))
		}
	}
	// Other ledgers would not know that this one exists.
	if seen.self.name == "" {
		return seen, fmt.Errorf("this ledger's pod %s/%s is gone, or lacks the label %s", g.Namespace, g.Pod, ledgerSelector)
	}
	if record.database() != database.ID {
		seen.hasDependents, err = g.findDependent(ctx, record)
	}
	return seen, err
}

func describePod(pod *corev1.Pod) ledgerPod {
	described := ledgerPod{namespace: pod.Namespace, name: pod.Name, uid: string(pod.UID), store: "SQLite"}
	for i := range pod.Spec.Containers {
		if slices.ContainsFunc(pod.Spec.Containers[i].Env, func(env corev1.EnvVar) bool { return env.Name == PostgresEnv }) {
			described.store = "Postgres"
		}
	}
	described.ready = slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	return described
}

// findDependent reports whether any workload may have runs in the cluster's database. With no
// record, this may be a first install whose workloads were applied along with it, so a workload
// counts only if it shows that a ledger has served it.
func (g *Gate) findDependent(ctx context.Context, record record) (bool, error) {
	workloads := g.dynamic.Resource(v1alpha1.GroupVersion.WithResource("agentworkloads"))
	for options := (metav1.ListOptions{Limit: workloadPage}); ; {
		page, err := workloads.List(ctx, options)
		if apierrors.IsNotFound(err) {
			return false, nil
		} else if err != nil {
			return false, fmt.Errorf("listing workloads: %w", err)
		}
		for _, item := range page.Items {
			var workload v1alpha1.AgentWorkload
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &workload); err != nil {
				return false, fmt.Errorf("reading the workload %s/%s: %w", item.GetNamespace(), item.GetName(), err)
			}
			if record.database() != "" || wasServed(&workload) {
				return true, nil
			}
		}
		options.Continue = page.GetContinue()
		if options.Continue == "" {
			return false, nil
		}
	}
}

// wasServed looks for what only a ledger can have caused. A pod that uses an SDK is not ready until it has reached one.
func wasServed(workload *v1alpha1.AgentWorkload) bool {
	status, drain := &workload.Status, &workload.Spec.Drain
	usesSDK := drain.Mode != v1alpha1.Signal && drain.InFlight == nil
	return status.Runs != nil || status.Observed != nil || len(status.Drains) > 0 || (usesSDK && status.AvailableReplicas > 0)
}

// warn makes an Event about a ledger's pod. While another ledger serves on, no workload has one.
func (g *Gate) warn(ctx context.Context, pod ledgerPod, refusal string) error {
	now := metav1.Now()
	_, err := g.core.Events(pod.namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: pod.name + "."},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.namespace, Name: pod.name, UID: types.UID(pod.uid)},
		Type:           corev1.EventTypeWarning, Reason: v1alpha1.ReasonWrongDatabase, Message: refusal,
		Source:         corev1.EventSource{Component: "agentdrain-ledger"},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("recording an Event: %w", err)
	}
	return nil
}
