package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// AgentWorkload runs the pods of an agent, and drains each of its runs before it stops.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=aw,categories=all
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name="Up-to-date",type=integer,JSONPath=`.status.updatedReplicas`
// +kubebuilder:printcolumn:name="Available",type=integer,JSONPath=`.status.availableReplicas`
// +kubebuilder:printcolumn:name="Draining",type=integer,JSONPath=`.status.drainingReplicas`
// +kubebuilder:printcolumn:name="Running",type=integer,JSONPath=`.status.runs.running`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Pending",type=integer,JSONPath=`.status.runs.pending`,priority=1
// +kubebuilder:printcolumn:name="Held",type=integer,JSONPath=`.status.runs.held`,priority=1
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.drain.mode`,priority=1
// +kubebuilder:printcolumn:name="Grace",type=integer,JSONPath=`.status.budget.terminationGracePeriodSeconds`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="metadata.name must be at most 63 characters, because it labels the pods"
type AgentWorkload struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is the agent to run, and how long its work takes.
	// +required
	Spec AgentWorkloadSpec `json:"spec"`

	// Status is what the controller last saw.
	// +kubebuilder:default={}
	// +optional
	Status AgentWorkloadStatus `json:"status,omitzero"`
}

// AgentWorkloadList is a list of AgentWorkloads.
//
// +kubebuilder:object:root=true
type AgentWorkloadList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []AgentWorkload `json:"items"`
}

// AgentWorkloadSpec is the agent to run, and how long its work takes.
//
// +kubebuilder:validation:XValidation:rule="self.drain.mode != 'Handoff' || has(self.profile.longestStep)",fieldPath=".profile.longestStep",reason=FieldValueRequired,message="longestStep is required when drain.mode is Handoff: give the longest time between two checkpoints"
// +kubebuilder:validation:XValidation:rule="has(self.template.spec) && self.template.spec.containers.size() > 0",fieldPath=".template.spec.containers",reason=FieldValueRequired,message="the template needs a container"
// +kubebuilder:validation:XValidation:rule="!has(self.container) || !has(self.template.spec) || self.template.spec.containers.exists(c, c.name == self.container)",fieldPath=".container",message="container must name one of template.spec.containers"
type AgentWorkloadSpec struct {
	// Replicas is the number of pods that take new runs. Draining pods come on top.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// Profile says how long the agent's work takes. The pods' grace period is derived from it.
	// +required
	Profile Profile `json:"profile"`

	// Drain says what becomes of a pod's runs when the pod must stop.
	// +kubebuilder:default={}
	// +optional
	Drain Drain `json:"drain,omitzero"`

	// Rollout paces the replacement of old pods.
	// +kubebuilder:default={}
	// +optional
	Rollout Rollout `json:"rollout,omitzero"`

	// Runs governs runs that use an SDK.
	// +kubebuilder:default={}
	// +optional
	Runs Runs `json:"runs,omitzero"`

	// Container names the agent's container in the template. It defaults to the first.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Container string `json:"container,omitempty"`

	// Template describes the pods, as in a Deployment: see `kubectl explain deployment.spec.template`.
	// Its terminationGracePeriodSeconds is replaced by the one in status.budget.
	// +required
	Template corev1.PodTemplateSpec `json:"template"`
}

// Profile says how long the agent's work takes.
type Profile struct {
	// RunDuration is how long a whole run takes.
	// +required
	RunDuration RunDuration `json:"runDuration"`

	// LongestStep is the longest stretch between two checkpoints. Handoff requires it.
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="longestStep must be above zero"
	// +optional
	LongestStep Duration `json:"longestStep,omitempty"`

	// Checkpoint is the longest that storing a checkpoint takes.
	// +kubebuilder:default="2s"
	// +optional
	Checkpoint Duration `json:"checkpoint,omitempty"`

	// Cleanup is the longest that the agent takes to close its resources and exit.
	// +kubebuilder:default="4s"
	// +optional
	Cleanup Duration `json:"cleanup,omitempty"`
}

// RunDuration is how long a whole run takes.
//
// +kubebuilder:validation:XValidation:rule="!has(self.p50) || ![self.p50, self.p99].all(d, d.matches('^([0-9.]+(ms|s|m|h))+$')) || duration(self.p50) <= duration(self.p99)",fieldPath=".p50",message="p50 must not be above p99"
type RunDuration struct {
	// P50 is the median. Above 30s, Handoff moves every run at once and waits for none to finish.
	// +optional
	P50 Duration `json:"p50,omitempty"`

	// P99 is the time within which 99 runs in 100 end.
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="p99 must be above zero"
	// +required
	P99 Duration `json:"p99"`
}

// DrainMode is what a drain does with a pod's runs.
//
// +kubebuilder:validation:Enum=Handoff;Finish;Signal
type DrainMode string

// The values of DrainMode.
const (
	Handoff DrainMode = "Handoff"
	Finish  DrainMode = "Finish"
	Signal  DrainMode = "Signal"
)

// Drain says what becomes of a pod's runs when the pod must stop.
//
// +kubebuilder:validation:XValidation:rule="self.mode != 'Handoff' || !has(self.inFlight)",fieldPath=".inFlight",reason=FieldValueForbidden,message="inFlight needs mode Finish or Signal: Handoff counts runs through the SDK"
// +kubebuilder:validation:XValidation:rule="self.mode != 'Signal' || has(self.inFlight) || !has(self.notify)",fieldPath=".notify",reason=FieldValueForbidden,message="notify needs the sidecar, which mode Signal has only with inFlight"
// +kubebuilder:validation:XValidation:rule="self.mode != 'Signal' || !has(self.timeout)",fieldPath=".timeout",reason=FieldValueForbidden,message="timeout does not apply to mode Signal, whose pods are deleted at once: set finishWindow"
type Drain struct {
	// Mode is Handoff for agents that checkpoint through an SDK: short runs finish, and long ones
	// move at their next checkpoint. Finish waits for runs that cannot be checkpointed. Signal is
	// for unmodified apps that drain themselves on SIGTERM.
	// +kubebuilder:default=Handoff
	// +optional
	Mode DrainMode `json:"mode,omitempty"`

	// Propagation is how long a draining pod still admits requests, while Services forget it.
	// +kubebuilder:default="5s"
	// +optional
	Propagation Duration `json:"propagation,omitempty"`

	// Margin is spare time at the end of the grace period.
	// +kubebuilder:default="4s"
	// +optional
	Margin Duration `json:"margin,omitempty"`

	// FinishWindow is how long runs get to finish where they are. For Finish and Signal it defaults
	// to p99. For Handoff it defaults to p99 up to 30s, or to 0 when p50 is above 30s.
	// +optional
	FinishWindow Duration `json:"finishWindow,omitempty"`

	// MaxGracePeriod is the longest grace period that the platform honours, such as 15s on some
	// spot nodes. It shrinks the finish window first, and propagation next.
	// +kubebuilder:validation:XValidation:rule="!self.matches('^(0|([0-9.]+(ms|s|m|h))+)$') || duration(self) >= duration('1s')",message="maxGracePeriod must be at least 1s"
	// +optional
	MaxGracePeriod Duration `json:"maxGracePeriod,omitempty"`

	// Timeout bounds a drain for a rollout or a scale-down; runs that remain are then fenced.
	// For Handoff it defaults to the larger of 10m and twice the grace period. Finish has none by default.
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="timeout must be above zero"
	// +optional
	Timeout Duration `json:"timeout,omitempty"`

	// InFlight is a Prometheus gauge that counts the work of an agent that uses no SDK.
	// +optional
	InFlight *Gauge `json:"inFlight,omitempty"`

	// Notify is a route of the agent that is sent a POST when a drain begins, so that a queue
	// worker stops pulling.
	// +optional
	Notify *Endpoint `json:"notify,omitempty"`
}

// Endpoint is an HTTP route of the agent.
type Endpoint struct {
	// Port is the port in the pod.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +required
	Port int32 `json:"port"`

	// Path is the route's path.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/[!-~]*$`
	// +required
	Path string `json:"path"`
}

// Gauge is a Prometheus gauge of the agent.
type Gauge struct {
	// Port is the port in the pod.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +required
	Port int32 `json:"port"`

	// Path is where the metrics are served.
	// +kubebuilder:default="/metrics"
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/[!-~]*$`
	// +optional
	Path string `json:"path,omitempty"`

	// Metric is the gauge's name. Its series are summed.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[a-zA-Z_:][a-zA-Z0-9_:]*$`
	// +required
	Metric string `json:"metric"`
}

// Rollout paces the replacement of old pods.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.maxSurge) && string(self.maxSurge) in ['0', '0%'] && string(self.maxUnavailable) in ['0', '0%'])",fieldPath=".maxUnavailable",message="maxUnavailable must be above 0 when maxSurge is 0"
type Rollout struct {
	// MaxSurge is how many serving pods there may be above replicas: a number, or a percentage rounded up.
	// +kubebuilder:default="25%"
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 : self.matches('^(0|[1-9][0-9]{0,3})%$')",message="maxSurge must be a number from 0, or a percentage such as 25%"
	// +optional
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`

	// MaxUnavailable is how many available pods there may be below replicas: a number, or a
	// percentage rounded down. The runs of such a pod stop without waiting for a successor.
	// +kubebuilder:default=0
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 : self.matches('^(100|[1-9]?[0-9])%$')",message="maxUnavailable must be a number from 0, or a percentage up to 100%"
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// MaxDraining caps the busy old pods that a rollout drains at once: a number, or a percentage
	// of replicas rounded up. It is unlimited by default.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 : self.matches('^[1-9][0-9]{0,3}%$')",message="maxDraining must be a number from 1, or a percentage such as 25%"
	// +optional
	MaxDraining *intstr.IntOrString `json:"maxDraining,omitempty"`

	// MaxRejected is how many runs may fail on the new code before the rollout stalls: a number,
	// or a percentage of the handoffs so far.
	// +kubebuilder:default="10%"
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 : self.matches('^(100|[1-9]?[0-9])%$')",message="maxRejected must be a number from 0, or a percentage up to 100%"
	// +optional
	MaxRejected *intstr.IntOrString `json:"maxRejected,omitempty"`

	// ProgressDeadline is how long the workload may make no progress before it is reported as Stalled.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="progressDeadline must be above zero"
	// +optional
	ProgressDeadline Duration `json:"progressDeadline,omitempty"`

	// Paused holds a rollout where it is. Scaling, and drains that have begun, go on.
	// +kubebuilder:default=false
	// +optional
	Paused bool `json:"paused,omitempty"`
}

// ResumePolicy says what becomes of a run that lost its pod between checkpoints.
//
// +kubebuilder:validation:Enum=Automatic;Manual;Never
type ResumePolicy string

// The values of ResumePolicy.
const (
	ResumeAutomatic ResumePolicy = "Automatic"
	ResumeManual    ResumePolicy = "Manual"
	ResumeNever     ResumePolicy = "Never"
)

// CheckpointVersion names a format of checkpoints.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9._-]*$`
type CheckpointVersion string

// Runs governs runs that use an SDK.
type Runs struct {
	// Lease is how long a pod may be silent before its runs go elsewhere and it is replaced.
	// +kubebuilder:default="10s"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^(0|([0-9.]+(ms|s|m|h))+)$') || duration(self) >= duration('1s')",message="lease must be at least 1s"
	// +optional
	Lease Duration `json:"lease,omitempty"`

	// MaxCrashes is how many times in a row the agent may die with a run before that run is Held.
	// Runs that died together are first retried in ever smaller groups, so that only the one at fault is Held.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxCrashes int32 `json:"maxCrashes,omitempty"`

	// Resume says what becomes of a run that lost its pod between checkpoints. Automatic, the default
	// for Handoff, resumes it. Manual holds it for an operator. Never, the default for Finish, fails it.
	// +optional
	Resume ResumePolicy `json:"resume,omitempty"`

	// Retention is how long a run is kept after its end. The live runs of a deleted workload are kept this
	// long too, and for at least 7 days.
	// +kubebuilder:default="168h"
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="retention must be above zero"
	// +optional
	Retention Duration `json:"retention,omitempty"`

	// MaxPerPod caps the runs on one pod. It is unlimited by default.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxPerPod int32 `json:"maxPerPod,omitempty"`

	// StepTimeout fences a run that goes this long without a checkpoint. There is none by default.
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="stepTimeout must be above zero"
	// +optional
	StepTimeout Duration `json:"stepTimeout,omitempty"`

	// CheckpointVersion names the format of the checkpoints that this code writes. A run moves only
	// to a pod that can resume its format. Changing it starts a rollout.
	// +kubebuilder:default="1"
	// +optional
	CheckpointVersion CheckpointVersion `json:"checkpointVersion,omitempty"`

	// AlsoResumes lists the other checkpoint versions that this code can continue. Changing it starts a rollout.
	// +kubebuilder:validation:MaxItems=32
	// +listType=set
	// +optional
	AlsoResumes []CheckpointVersion `json:"alsoResumes,omitempty"`
}
