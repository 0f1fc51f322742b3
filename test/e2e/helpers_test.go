//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/agentdrain/agentdrain/api/runsapi"
	"github.com/agentdrain/agentdrain/api/v1alpha1"
	agentdrain "github.com/agentdrain/agentdrain/sdk/go"
	"github.com/agentdrain/agentdrain/test/testcluster"
	"github.com/agentdrain/agentdrain/test/witness"
)

type spec = v1alpha1.AgentWorkloadSpec

var (
	quirky = testcluster.Image(testcluster.QuirkyAgentImage)
	one    = testcluster.Replicas(1)
	two    = testcluster.Replicas(2)
)

// roomy keeps the profile true on a machine that is busy with other specs.
func roomy(s *spec) { s.Profile.LongestStep = "10s" }

func lease(d v1alpha1.Duration) testcluster.Change { return func(s *spec) { s.Runs.Lease = d } }

// startQuirky starts one run of the quirky agent. Each quirk is name=value.
func startQuirky(ctx context.Context, pod corev1.Pod, steps int, quirks ...string) string {
	GinkgoHelper()
	id := sandbox.NewRun(steps)
	request := sandbox.Request(pod, http.MethodPost, "/runs/"+id).Param("steps", strconv.Itoa(steps))
	for _, quirk := range quirks {
		name, value, _ := strings.Cut(quirk, "=")
		request.Param(name, value)
	}
	must(request.DoRaw(ctx))
	return id
}

// getJSON is for Eventually.
func getJSON[T any](in *testcluster.Sandbox, pod corev1.Pod, path string) func(context.Context) (T, error) {
	return func(ctx context.Context) (value T, err error) {
		body, err := in.Request(pod, http.MethodGet, path).DoRaw(ctx)
		if err == nil {
			err = json.Unmarshal(body, &value)
		}
		return value, err
	}
}

func describeRun(pod corev1.Pod, id string) func(context.Context) (agentdrain.Info, error) {
	return getJSON[agentdrain.Info](sandbox, pod, "/runs/"+id)
}

// stored is for Eventually. It reads the object of a name in the sandbox.
func stored[T any, P interface {
	*T
	client.Object
}](name string) func(context.Context) (P, error) {
	return func(ctx context.Context) (P, error) {
		object := P(new(T))
		return object, sandbox.Get(ctx, client.ObjectKey{Name: name}, object)
	}
}

func current(pod corev1.Pod) func(context.Context) (*corev1.Pod, error) {
	return stored[corev1.Pod](pod.Name)
}

func haveRestarted(statuses string, times int) OmegaMatcher {
	return HaveField("Status."+statuses, ContainElement(And(HaveField("RestartCount", BeEquivalentTo(times)), HaveField("Ready", true))))
}

// expectNothingRepeated waits for every run to complete.
func expectNothingRepeated(ctx context.Context) witness.Report {
	GinkgoHelper()
	report := must(sandbox.AwaitRuns(ctx))
	Expect(report.Repeated).To(BeZero())
	return report
}

// expectOnlyStepsInFlightRepeated waits for every run to complete.
func expectOnlyStepsInFlightRepeated(ctx context.Context) {
	GinkgoHelper()
	Expect(must(sandbox.AwaitRuns(ctx)).Runs).To(HaveEach(HaveField("Repeated", BeNumerically("<=", 1))))
}

func stayedOn(pods ...corev1.Pod) OmegaMatcher {
	return HaveField("Hosts", Equal(testcluster.Names(pods)))
}

// recordOf waits for a pod's drain record, and checks that it adds up and has its Event.
func recordOf(ctx context.Context, workload *v1alpha1.AgentWorkload, pod corev1.Pod) (record v1alpha1.DrainRecord) {
	GinkgoHelper()
	Eventually(ctx, statusOf(workload)).Should(HaveField("Drains", ContainElement(HaveField("Pod", pod.Name), &record)))
	Expect(record.Finished + record.Failed + record.HandedOff + record.Parked + record.Cancelled + record.Orphaned).To(Equal(record.Admitted))
	// This command looks a short name up only in kubectl's cache, which may date from before the CRD was installed.
	Expect(sandbox.Kubectl(ctx, "events", "--for", "agentworkload/"+workload.Name)).To(ContainSubstring("Pod %s drained", pod.Name))
	return record
}

func counted(field string, n int) OmegaMatcher { return HaveField(field, BeEquivalentTo(n)) }

// expose makes a Service for a workload's pods, and returns its URL.
func expose(ctx context.Context, workload *v1alpha1.AgentWorkload) string {
	GinkgoHelper()
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: workload.Name}, Spec: corev1.ServiceSpec{
		Selector: map[string]string{v1alpha1.WorkloadLabel: workload.Name},
		Ports:    []corev1.ServicePort{{Port: testcluster.AgentPort}},
	}}
	Expect(sandbox.Create(ctx, service)).To(Succeed())
	return "http://" + service.Spec.ClusterIP + ":" + strconv.Itoa(testcluster.AgentPort)
}

// adminAPI prepares calls as a workload's operator, through the API server's service proxy.
func adminAPI(ctx context.Context, workload *v1alpha1.AgentWorkload) func(method, verb string) *rest.Request {
	GinkgoHelper()
	account := runsapi.OperatorAccount(workload.Name)
	must(sandbox.Kubectl(ctx, "create", "serviceaccount", account))
	token := strings.TrimSpace(must(sandbox.Kubectl(ctx, "create", "token", account, "--audience", runsapi.Audience)))
	server := must(corev1client.NewForConfig(must(config.GetConfig()))).RESTClient()
	return func(method, verb string) *rest.Request {
		return server.Verb(method).Namespace(testcluster.OperatorNamespace).Resource("services").Name("https:agentdrain-ledger:admin").
			SubResource("proxy").Suffix(runsapi.Prefix, sandbox.Namespace, workload.Name, verb).SetHeader(runsapi.TokenHeader, token)
	}
}

// startOutsider runs a program in a namespace of its own, so that the sandbox holds only agents.
func startOutsider(ctx context.Context, image string, command ...string) (*testcluster.Sandbox, corev1.Pod) {
	GinkgoHelper()
	outside := must(cluster.NewSandbox(ctx, "outside"))
	DeferCleanup(outside.Close)
	template := must(outside.Workload(testcluster.Agent(func(c *corev1.Container) {
		c.Image, c.Command, c.ReadinessProbe = image, command, nil
	}))).Spec.Template
	template.Spec.NodeName, template.Spec.TerminationGracePeriodSeconds = testcluster.StableNode, new(int64(1))
	Expect(outside.Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "outsider"}, Spec: template.Spec})).To(Succeed())
	return outside, must(outside.AwaitPods(ctx, 1))[0]
}
