package testcluster

import (
	"context"
	"os"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/agentdrain/agentdrain/api/v1alpha1"
)

const (
	// Sample is the manifest that every workload here starts from.
	Sample = "examples/researcher.yaml"
	// AgentContainer names the sample's one container.
	AgentContainer = "agent"
	// AgentPort is where the test agents listen.
	AgentPort = 8080

	// PlainAgentImage does the example agent's work with no SDK.
	PlainAgentImage = "agentdrain.local/plain-agent:dev"
	// QuirkyAgentImage is the example agent with faults to order. It also holds /traffic, /tool-agent and /grace-webhook.
	QuirkyAgentImage = "agentdrain.local/quirky-agent:dev"
	// BusyboxImage has a shell, and sleeps unless it is given a command.
	BusyboxImage = "agentdrain.local/busybox:dev"
)

// Change makes a workload differ from the sample.
type Change = func(*v1alpha1.AgentWorkloadSpec)

// Replicas sets the number of pods.
func Replicas(n int32) Change {
	return func(spec *v1alpha1.AgentWorkloadSpec) { spec.Replicas = &n }
}

// Steps sets how many one-second steps a run takes. It leaves the declared profile alone.
func Steps(n int) Change { return Env("STEPS", strconv.Itoa(n)) }

// Lingering is Steps on the quirky agent, whose runs wait before their last step until AwaitRuns is called.
// They go on checkpointing meanwhile, so they can be handed off.
func Lingering(steps int) Change {
	return func(spec *v1alpha1.AgentWorkloadSpec) {
		for _, change := range []Change{Image(QuirkyAgentImage), Steps(steps), Env("LINGER", "yes")} {
			change(spec)
		}
	}
}

// Blocking is Steps for any agent, whose runs wait in their last step until AwaitRuns is called.
// They make no checkpoint meanwhile, so it is for runs that finish in place.
func (s *Sandbox) Blocking(steps int) Change {
	return func(spec *v1alpha1.AgentWorkloadSpec) {
		Steps(steps)(spec)
		Env("WITNESS_URL", s.WitnessURL+"/block/"+strconv.Itoa(steps-1))(spec)
	}
}

// Env sets a variable of the agent.
func Env(name, value string) Change {
	return Agent(func(agent *corev1.Container) {
		agent.Env = slices.DeleteFunc(agent.Env, func(v corev1.EnvVar) bool { return v.Name == name })
		agent.Env = append(agent.Env, corev1.EnvVar{Name: name, Value: value})
	})
}

// Image replaces the agent's image.
func Image(name string) Change {
	return Agent(func(agent *corev1.Container) { agent.Image = name })
}

// Agent edits the agent's container.
func Agent(edit func(*corev1.Container)) Change {
	return func(spec *v1alpha1.AgentWorkloadSpec) { edit(&spec.Template.Spec.Containers[0]) }
}

// Workload is the sample, reporting to the witness, with the given changes. It is not created yet.
func (s *Sandbox) Workload(changes ...Change) (*v1alpha1.AgentWorkload, error) {
	return s.WorkloadFrom(Sample, changes...)
}

// WorkloadFrom is Workload for another manifest of the checkout.
func (s *Sandbox) WorkloadFrom(file string, changes ...Change) (*v1alpha1.AgentWorkload, error) {
	manifest, err := os.ReadFile(s.cluster.Path(file))
	if err != nil {
		return nil, err
	}
	workload := &v1alpha1.AgentWorkload{}
	if err := yaml.UnmarshalStrict(manifest, workload); err != nil {
		return nil, err
	}
	Env("WITNESS_URL", s.WitnessURL)(&workload.Spec)
	for _, change := range changes {
		change(&workload.Spec)
	}
	return workload, nil
}

// AsDeployment is a Deployment of the same template, with Kubernetes's defaults for all else.
func AsDeployment(workload *v1alpha1.AgentWorkload) *appsv1.Deployment {
	template := workload.Spec.Template.DeepCopy()
	metav1.SetMetaDataLabel(&template.ObjectMeta, "app", workload.Name)
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: workload.Name},
		Spec: appsv1.DeploymentSpec{
			Replicas: workload.Spec.Replicas,
			Selector: &metav1.LabelSelector{MatchLabels: template.Labels},
			Template: *template,
		},
	}
}

// Edit changes a stored workload's spec. It patches, so it never conflicts with a write to the status.
func (s *Sandbox) Edit(ctx context.Context, workload *v1alpha1.AgentWorkload, changes ...Change) error {
	before := workload.DeepCopy()
	for _, change := range changes {
		change(&workload.Spec)
	}
	return s.Patch(ctx, workload, client.MergeFrom(before))
}
