package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/testbed"
)

const (
	probePeriod = 30 * time.Millisecond
	gaugeName   = "jobs_in_flight"
)

// node stands in for the scheduler and the kubelet of one namespace.
type node struct {
	witness *witness
	// capacity is the number of pods that fit, or zero for any.
	capacity atomic.Int64

	mu     sync.Mutex
	pods   map[string]*nodePod
	placed int64
	// mostServing is the most pods that were ever serving at once.
	mostServing int
}

// nodePod is a pod's containers. It is the testbed.T of its sidecar, which ends with it.
type nodePod struct {
	FullGinkgoTInterface
	object *corev1.Pod
	// serving and ending follow the pod object.
	serving bool
	ending  context.Context
	end     context.CancelFunc

	sidecar  *testbed.Sidecar
	agent    *agentdrain.Agent
	cleanups []func()
	gauge    atomic.Int64
	ready    atomic.Bool
	// abandoned says that the kubelet no longer acts on the pod.
	abandoned atomic.Bool
}

func (p *nodePod) Cleanup(f func()) { p.cleanups = append(p.cleanups, f) }

func startNode(namespace string, witness *witness) *node {
	n := &node{witness: witness, pods: map[string]*nodePod{}}
	events, err := api.Watch(ctx, &corev1.PodList{}, client.InNamespace(namespace), fromCache)
	Expect(err).NotTo(HaveOccurred())
	up, powerOff := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	tasks.Go(func() {
		for event := range events.ResultChan() {
			object, ok := event.Object.(*corev1.Pod)
			if !ok {
				continue
			}
			if p, isNew := n.note(up, object, event.Type == watch.Deleted); isNew {
				tasks.Go(func() {
					defer GinkgoRecover()
					n.run(up, p)
				})
			}
		}
	})
	DeferCleanup(func() {
		events.Stop()
		powerOff()
		tasks.Wait()
	})
	return n
}

func (n *node) note(up context.Context, object *corev1.Pod, deleted bool) (p *nodePod, isNew bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if p = n.pods[object.Name]; p == nil {
		p, isNew = &nodePod{FullGinkgoTInterface: GinkgoT(), object: object}, true
		p.ending, p.end = context.WithCancel(up)
		n.pods[object.Name] = p
	}
	if p.serving = isServing(object) && !deleted; deleted || object.DeletionTimestamp != nil {
		p.end()
	}
	serving := 0
	for _, other := range n.pods {
		if other.serving {
			serving++
		}
	}
	n.mostServing = max(n.mostServing, serving)
	return p, isNew
}

func (n *node) pod(name string) *nodePod {
	GinkgoHelper()
	n.mu.Lock()
	defer n.mu.Unlock()
	Expect(n.pods[name].ready.Load()).To(BeTrue(), "pod %s is not ready", name)
	return n.pods[name]
}

func (n *node) anyAgent() *agentdrain.Agent {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, p := range n.pods {
		if p.serving && p.ready.Load() && !p.abandoned.Load() {
			return p.agent
		}
	}
	return nil
}

func (n *node) peak() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.mostServing
}

func (n *node) occupy(slots int64) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if capacity := n.capacity.Load(); capacity > 0 && n.placed+slots > capacity {
		return false
	}
	n.placed += slots
	return true
}

// run is a pod's life. Its calls to the API server fail only when the pod or the node has gone.
func (n *node) run(up context.Context, p *nodePod) {
	defer func() {
		for _, cleanup := range slices.Backward(p.cleanups) {
			cleanup()
		}
	}()
	for !n.occupy(1) {
		if !p.tick() {
			return
		}
	}
	defer n.occupy(-1)
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: p.object.Name}, Target: corev1.ObjectReference{Name: "node"}}
	if clientset.CoreV1().Pods(p.object.Namespace).Bind(up, binding, metav1.CreateOptions{}) != nil {
		return
	}
	sigterm := func() {}
	if p.object.Spec.Containers[0].Image == missingImage {
		p.report(up, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}})
		<-p.ending.Done()
	} else {
		sigterm = n.startContainers(up, p)
		p.probe(up)
	}
	if p.abandoned.Load() {
		<-up.Done()
	}
	if up.Err() == nil {
		p.preStop(up)
		sigterm()
		_ = api.Delete(up, p.object.DeepCopy(), client.GracePeriodSeconds(0))
	}
}

func (p *nodePod) tick() bool {
	select {
	case <-p.ending.Done():
		return false
	case <-time.After(probePeriod):
		return true
	}
}

// startContainers returns a function that sends SIGTERM to the agent, and waits for it to exit.
func (n *node) startContainers(up context.Context, p *nodePod) (sigterm func()) {
	if len(p.object.Spec.InitContainers) == 0 {
		return func() {}
	}
	var config podconfig.Config
	Expect(json.Unmarshal([]byte(p.object.Spec.InitContainers[0].Env[0].Value), &config)).To(Succeed())
	if config.InFlight != nil {
		app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, "# TYPE %[1]s gauge\n%[1]s %d\n", gaugeName, p.gauge.Load())
		}))
		p.Cleanup(app.Close)
		config.InFlight.Port = app.Listener.Addr().(*net.TCPAddr).Port
	}
	p.sidecar = testbed.StartSidecar(p, config, p.token(up))
	if config.InFlight != nil {
		return func() {}
	}

	p.agent = agentdrain.New(agentdrain.WithAddress(p.sidecar.Loopback.Address()), agentdrain.WithLogger(testbed.Log()))
	p.agent.Handle(stepsHandler, n.witness.steps(p.object.Name, p.object.Spec.Containers[0].Image))
	for name, handler := range n.witness.extra {
		p.agent.Handle(name, handler)
	}
	go func() { _ = p.agent.Serve(ctx) }()
	p.Cleanup(func() {
		p.sidecar.Loopback.Close()
		_ = p.agent.Shutdown(p.ending)
	})
	return func() { _ = p.agent.Shutdown(up) }
}

// token mints what the pod's projected volume asks for.
func (p *nodePod) token(up context.Context) string {
	volume := p.object.Spec.InitContainers[0].VolumeMounts[0].Name
	i := slices.IndexFunc(p.object.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume })
	wanted := p.object.Spec.Volumes[i].Projected.Sources[0].ServiceAccountToken
	minted, err := clientset.CoreV1().ServiceAccounts(p.object.Namespace).CreateToken(up, p.object.Spec.ServiceAccountName,
		&authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
			Audiences: []string{wanted.Audience}, ExpirationSeconds: wanted.ExpirationSeconds,
			BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: p.object.Name, UID: p.object.UID},
		}}, metav1.CreateOptions{})
	if err != nil {
		return ""
	}
	return minted.Status.Token
}

func (p *nodePod) probe(up context.Context) {
	for first := true; p.tick(); first = false {
		ready := p.sidecar == nil || p.sidecar.Get(up, p.object.Spec.InitContainers[0].ReadinessProbe.HTTPGet.Path) == http.StatusOK
		if !p.abandoned.Load() && (p.ready.Swap(ready) != ready || first) {
			p.report(up, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
		}
	}
}

func (p *nodePod) report(up context.Context, agent corev1.ContainerState) {
	ready := map[bool]corev1.ConditionStatus{true: corev1.ConditionTrue, false: corev1.ConditionFalse}[p.ready.Load()]
	p.setStatus(up, corev1.PodStatus{
		Phase:             corev1.PodRunning,
		Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}},
		ContainerStatuses: []corev1.ContainerStatus{{Name: p.object.Spec.Containers[0].Name, State: agent}},
	})
}

func (p *nodePod) setStatus(up context.Context, status corev1.PodStatus) {
	patch, err := json.Marshal(map[string]any{"status": status})
	Expect(err).NotTo(HaveOccurred())
	err = api.Status().Patch(up, p.object.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
	if up.Err() == nil {
		Expect(client.IgnoreNotFound(err)).To(Succeed())
	}
}

// preStop calls the hooks that are on the pod, all at once.
func (p *nodePod) preStop(up context.Context) {
	var hooks sync.WaitGroup
	for _, container := range slices.Concat(p.object.Spec.InitContainers, p.object.Spec.Containers) {
		if p.sidecar != nil && container.Lifecycle != nil && container.Lifecycle.PreStop.HTTPGet != nil {
			hooks.Go(func() { p.sidecar.Get(up, container.Lifecycle.PreStop.HTTPGet.Path) })
		}
	}
	hooks.Wait()
}

// partition cuts the pod off from the ledger and the API server. Its agent goes on.
func (p *nodePod) partition() {
	p.abandoned.Store(true)
	p.sidecar.Uplink.Freeze()
}
