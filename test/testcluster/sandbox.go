package testcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/test/witness"
)

// Sandbox is a namespace that enforces restricted Pod Security, with a scope of its own at the witness.
// Its client's calls need no namespace.
type Sandbox struct {
	client.Client
	Namespace string
	// WitnessURL is where this sandbox's agents report their steps.
	WitnessURL string

	cluster   *Cluster
	stopWatch context.CancelFunc

	mu   sync.Mutex
	runs int
	// steps has the length of each run that the witness should hear of.
	steps map[string]int
	// podAt remembers deleted pods too.
	podAt map[string]string
}

// NewSandbox makes a namespace whose name starts with prefix.
func (c *Cluster) NewSandbox(ctx context.Context, prefix string) (*Sandbox, error) {
	var service corev1.Service
	if err := c.Get(ctx, types.NamespacedName{Namespace: witnessNamespace, Name: "witness"}, &service); err != nil {
		return nil, err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: prefix + "-",
		Labels:       map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	if err := c.Create(ctx, namespace); err != nil {
		return nil, err
	}
	s := &Sandbox{
		Client:     client.NewNamespacedClient(c, namespace.Name),
		Namespace:  namespace.Name,
		WitnessURL: fmt.Sprintf("http://%s:%d/%s", service.Spec.ClusterIP, witness.Port, namespace.Name),
		cluster:    c,
		steps:      map[string]int{},
		podAt:      map[string]string{},
	}
	// No pod is admitted until the namespace has its service account.
	if err := await(ctx, func() error { return s.Get(ctx, types.NamespacedName{Name: "default"}, &corev1.ServiceAccount{}) }); err != nil {
		return nil, err
	}
	ctx, s.stopWatch = context.WithCancel(context.WithoutCancel(ctx))
	go s.watchAddresses(ctx)
	return s, nil
}

// Close deletes the namespace, and does not wait for it to go.
func (s *Sandbox) Close(ctx context.Context) error {
	s.stopWatch()
	return client.IgnoreNotFound(s.cluster.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}))
}

func (s *Sandbox) watchAddresses(ctx context.Context) {
	note := func(object any) {
		if pod, ok := object.(*corev1.Pod); ok && pod.Status.PodIP != "" {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.podAt[pod.Status.PodIP] = pod.Name
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(s.cluster.core.RESTClient(), "pods", s.Namespace, fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: note, UpdateFunc: func(_, now any) { note(now) }},
	})
	informer.RunWithContext(ctx)
}

// Kubectl runs kubectl in the sandbox's namespace.
func (s *Sandbox) Kubectl(ctx context.Context, args ...string) (string, error) {
	return s.cluster.Kubectl(ctx, append([]string{"-n", s.Namespace}, args...)...)
}

// Pods lists the sandbox's pods by name, terminating ones included.
func (s *Sandbox) Pods(ctx context.Context, options ...client.ListOption) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := s.List(ctx, &pods, options...)
	return pods.Items, err
}

// AwaitPods waits until the sandbox has exactly n pods, all ready, and none of them is among those that should go.
func (s *Sandbox) AwaitPods(ctx context.Context, n int, gone ...corev1.Pod) (pods []corev1.Pod, err error) {
	err = await(ctx, func() error {
		if pods, err = s.Pods(ctx); err != nil {
			return err
		}
		var problems []error
		if len(pods) != n {
			problems = append(problems, fmt.Errorf("there are %d pods, not %d", len(pods), n))
		}
		for _, pod := range pods {
			if slices.ContainsFunc(gone, func(old corev1.Pod) bool { return old.UID == pod.UID }) {
				problems = append(problems, fmt.Errorf("pod %s is still there", pod.Name))
			} else if !Serving(pod) {
				problems = append(problems, fmt.Errorf("pod %s is not ready", pod.Name))
			}
		}
		return errors.Join(problems...)
	})
	return pods, err
}

// FollowLog opens a container's log, which ends when the container does.
func (s *Sandbox) FollowLog(ctx context.Context, pod corev1.Pod, container string) (io.ReadCloser, error) {
	return s.cluster.core.Pods(s.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: container, Follow: true}).Stream(ctx)
}

// Serving reports whether a pod is ready and not terminating.
func Serving(pod corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Names lists the names of pods.
func Names(pods []corev1.Pod) []string {
	names := make([]string, len(pods))
	for i, pod := range pods {
		names[i] = pod.Name
	}
	return names
}

// Redeploy starts a rollout of an AgentWorkload or a Deployment, by changing an annotation of its template.
func (s *Sandbox) Redeploy(ctx context.Context, workload client.Object) error {
	patch := fmt.Appendf(nil, `{"spec": {"template": {"metadata": {"annotations": {"replaces-generation": "%d"}}}}}`, workload.GetGeneration())
	return s.Patch(ctx, workload, client.RawPatch(types.MergePatchType, patch))
}

// Evict asks once for a pod's eviction, where a client would wait for its PodDisruptionBudget.
func (s *Sandbox) Evict(ctx context.Context, pod corev1.Pod) error {
	eviction := fmt.Appendf(nil, `{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, pod.Name)
	return s.cluster.core.RESTClient().Post().Namespace(s.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		SetHeader("Content-Type", "application/json").Body(eviction).MaxRetries(0).Do(ctx).Error()
}
