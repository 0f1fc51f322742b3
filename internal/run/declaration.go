package run

import (
	"slices"
	"time"
)

// Ref names a workload.
type Ref struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (r Ref) String() string { return r.Namespace + "/" + r.Name }

// Declaration is all that the controller knows of a workload. Declaring the
// same thing twice changes nothing, and no declaration undoes a drain.
type Declaration struct {
	Ref
	// NamespaceUID hides the runs of an earlier namespace of the same name. It is ignored when Deleted.
	NamespaceUID string `json:"namespaceUID"`
	// Deleted says that the resource is gone. The ledger then keeps the last Policy.
	Deleted bool   `json:"deleted,omitzero"`
	Policy  Policy `json:"policy"`
	// Pods need not be complete: one that is left out stays as it was.
	Pods []PodDeclaration `json:"pods"`
	// Gone lists pods, by UID, that a live read did not find. Their runs move at once.
	Gone []string `json:"gone,omitempty"`
}

// Policy holds the settings that apply to a whole workload, with no rollout.
type Policy struct {
	// Target is the revision that the spec asks for. A change of it clears the Gate.
	Target string `json:"target"`
	// Resumes lists the checkpoint versions that Target can continue.
	Resumes []string `json:"resumes"`
	// Stable is the last revision that was rolled out in full. It equals Target between rollouts.
	Stable string `json:"stable"`
	// Stalled says that Target rejected too many runs, so that placement prefers Stable.
	Stalled bool `json:"stalled,omitzero"`
	// ScaledToZero lets runs checkpoint and wait without a successor.
	ScaledToZero bool `json:"scaledToZero,omitzero"`

	Lease      time.Duration `json:"lease"`
	MaxCrashes int           `json:"maxCrashes"`
	// Resume is empty for the default, which goes by the mode of the pod that a run was on.
	Resume    Resume        `json:"resume,omitzero"`
	Retention time.Duration `json:"retention"`
	// MaxPerPod is unlimited at zero.
	MaxPerPod int `json:"maxPerPod,omitzero"`
	// StepTimeout is off at zero.
	StepTimeout time.Duration `json:"stepTimeout,omitzero"`
	// DrainTimeout bounds a planned drain, and is off at zero. The ledger enforces it.
	DrainTimeout time.Duration `json:"drainTimeout,omitzero"`
}

// Resume says what becomes of a run that lost its owner between checkpoints.
type Resume string

// The values of Resume.
const (
	ResumeAutomatic Resume = "Automatic"
	ResumeManual    Resume = "Manual"
	ResumeNever     Resume = "Never"
)

// Mode is what a drain does with a pod's runs.
type Mode string

// The values of Mode.
const (
	ModeHandoff Mode = "Handoff"
	ModeFinish  Mode = "Finish"
	ModeSignal  Mode = "Signal"
)

// PodSettings are the settings that a pod was created with, and keeps for life.
type PodSettings struct {
	Mode         Mode          `json:"mode"`
	Propagation  time.Duration `json:"propagation"`
	FinishWindow time.Duration `json:"finishWindow"`
	// SafePoint is longestStep + checkpoint: the time that a run needs to get out.
	SafePoint time.Duration `json:"safePoint"`
	// PreStop is how long runs may go on once Kubernetes has begun to stop the pod.
	PreStop time.Duration `json:"preStop"`
	// Gauge says that the pod's work is counted by a gauge, not by runs.
	Gauge             bool     `json:"gauge,omitzero"`
	CheckpointVersion string   `json:"checkpointVersion,omitzero"`
	AlsoResumes       []string `json:"alsoResumes,omitempty"`
}

// Resumes reports whether the pod's code can continue a checkpoint of this version.
func (t PodSettings) Resumes(version string) bool {
	return version == t.CheckpointVersion || slices.Contains(t.AlsoResumes, version)
}

// PodDeclaration is what the controller sees of one pod.
type PodDeclaration struct {
	UID      string      `json:"uid"`
	Name     string      `json:"name"`
	Revision string      `json:"revision"`
	Settings PodSettings `json:"terms"`
	// Ready is the pod's Ready condition. A pod is assigned runs only while it is ready.
	Ready bool `json:"ready,omitzero"`
	// AgentDown says that the agent's container is not running.
	AgentDown bool `json:"agentDown,omitzero"`
	// Ended says that the pod's phase is Failed or Succeeded.
	Ended bool `json:"ended,omitzero"`

	// Drain starts a planned drain, for this reason: ReasonRollout or ReasonScaleDown.
	Drain Reason `json:"drain,omitzero"`
	// NoWait lets the pod's runs stop with no successor, because its drain is within maxUnavailable.
	NoWait bool `json:"noWait,omitzero"`
	// Force fences the runs of a draining pod now, because an operator asked for it.
	Force bool `json:"force,omitzero"`
	// Terminating says that the pod has a deletionTimestamp. CutoffIn is then the time
	// left for runs: until that timestamp, less the cleanup and margin that they can spare. It may be negative.
	Terminating bool          `json:"terminating,omitzero"`
	CutoffIn    time.Duration `json:"cutoffIn,omitzero"`
}

// Reason is why a pod stopped.
type Reason string

// The values of Reason.
const (
	ReasonRollout   Reason = "Rollout"
	ReasonScaleDown Reason = "ScaleDown"
	// ReasonTerminated covers every stop that Kubernetes began: eviction, deletion, node shutdown.
	ReasonTerminated   Reason = "Terminated"
	ReasonLeaseExpired Reason = "LeaseExpired"
	ReasonPodFailed    Reason = "PodFailed"
	ReasonPodGone      Reason = "PodGone"
)

// Drained reports whether a pod that stopped for this reason was asked to, and not just lost.
func (r Reason) Drained() bool {
	return r == ReasonRollout || r == ReasonScaleDown || r == ReasonTerminated
}
