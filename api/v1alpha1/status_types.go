package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MaxListed bounds status.draining and status.drains.
const MaxListed = 10

// AgentWorkloadStatus is what the controller last saw.
type AgentWorkloadStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes, or -1 before the first.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Reconciling, Stalled, Available, Drained, BudgetFits, RunsHealthy and ProfileAccurate.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Replicas counts the serving pods: those that are not draining.
	// +optional
	Replicas int32 `json:"replicas"`
	// UpdatedReplicas counts the serving pods of the target revision.
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas"`
	// AvailableReplicas counts the serving pods that are ready.
	// +optional
	AvailableReplicas int32 `json:"availableReplicas"`
	// DrainingReplicas counts the pods that are draining or shutting down.
	// +optional
	DrainingReplicas int32 `json:"drainingReplicas"`
	// Selector selects the serving pods, for autoscalers.
	// +optional
	Selector string `json:"selector,omitempty"`

	// TargetRevision is the revision that the spec asks for.
	// +optional
	TargetRevision string `json:"targetRevision,omitempty"`
	// StableRevision is the last revision that was rolled out in full, or else the first to have a pod.
	// +optional
	StableRevision string `json:"stableRevision,omitempty"`
	// LastProgressTime is when rollout.progressDeadline began to count. It is unset while that does not apply.
	// +optional
	LastProgressTime *metav1.Time `json:"lastProgressTime,omitempty"`

	// Budget shows how the target revision's grace period is made up.
	// +optional
	Budget *Budget `json:"budget,omitempty"`
	// Runs counts the stored runs by state. It is unset while the ledger is unreachable.
	// +optional
	Runs *RunCounts `json:"runs,omitempty"`
	// Observed holds the timings of real runs.
	// +optional
	Observed *Observed `json:"observed,omitempty"`

	// Draining lists the ten pods that have been draining longest.
	// +listType=atomic
	// +optional
	Draining []DrainingPod `json:"draining,omitempty"`
	// Drains are the records of the last ten pods to stop, the oldest first.
	// +listType=atomic
	// +optional
	Drains []DrainRecord `json:"drains,omitempty"`
}

// Budget shows how a grace period is made up. A term that the mode does not count is 0s.
type Budget struct {
	// Propagation is how long a draining pod still admits requests.
	Propagation string `json:"propagation"`
	// FinishWindow is how long runs get to finish where they are.
	FinishWindow string `json:"finishWindow"`
	// LongestStep is the time that a run gets to reach a checkpoint.
	LongestStep string `json:"longestStep"`
	// Checkpoint is the time that a run gets to store it.
	Checkpoint string `json:"checkpoint"`
	// Cleanup is the time that the agent gets to exit.
	Cleanup string `json:"cleanup"`
	// Margin is spare time.
	Margin string `json:"margin"`
	// TerminationGracePeriodSeconds is the sum, rounded up, and at most drain.maxGracePeriod.
	TerminationGracePeriodSeconds int64 `json:"terminationGracePeriodSeconds"`
	// PreStopSeconds is how long the preStop hook may hold back SIGTERM.
	PreStopSeconds int64 `json:"preStopSeconds"`
}

// RunCounts counts the stored runs by state.
type RunCounts struct {
	// Pending runs wait for a pod.
	Pending int64 `json:"pending"`
	// Running runs are on a pod.
	Running int64 `json:"running"`
	// Parked runs wait for a signal, on no pod.
	Parked int64 `json:"parked"`
	// Held runs need an operator.
	Held int64 `json:"held"`
	// Succeeded runs returned a result.
	Succeeded int64 `json:"succeeded"`
	// Failed runs ended in an error.
	Failed int64 `json:"failed"`
	// Cancelled runs were stopped on request.
	Cancelled int64 `json:"cancelled"`
}

// Observed holds the timings of real runs. One that was never seen is unset.
type Observed struct {
	// Runs is the number of recent runs behind the percentiles.
	Runs int64 `json:"runs"`
	// P50 is the median duration of those runs.
	// +optional
	P50 string `json:"p50,omitempty"`
	// P99 is the time within which 99 in 100 of them ended.
	// +optional
	P99 string `json:"p99,omitempty"`
	// LongestStep is the longest stretch between two checkpoints.
	// +optional
	LongestStep string `json:"longestStep,omitempty"`
	// Checkpoint is the longest that storing a checkpoint took.
	// +optional
	Checkpoint string `json:"checkpoint,omitempty"`
}

// DrainingPod is a pod that is draining or shutting down.
type DrainingPod struct {
	// Name is the pod's name.
	Name string `json:"name"`
	// Revision is the pod's revision.
	Revision string `json:"revision"`
	// Reason is why the pod stops.
	// +optional
	Reason string `json:"reason,omitempty"`
	// Since is when the drain began.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`
	// Runs is the number of runs on the pod, or its gauge's reading. It is unset when unknown.
	// +optional
	Runs *int64 `json:"runs,omitempty"`
	// Moving is how many of those must be handed off. The rest are finishing in place.
	// +optional
	Moving int64 `json:"moving,omitempty"`
	// Overdue says that the pod is still busy past its budget.
	// +optional
	Overdue bool `json:"overdue,omitempty"`
}

// DrainRecord accounts for a stopped pod: admitted = finished + failed + handedOff + parked + cancelled + orphaned.
type DrainRecord struct {
	// Pod is the pod's name.
	Pod string `json:"pod"`
	// Revision is the pod's revision.
	Revision string `json:"revision"`
	// Reason is Rollout, ScaleDown, Terminated, LeaseExpired, PodFailed or PodGone.
	Reason string `json:"reason"`
	// Began is when the drain began.
	// +optional
	Began metav1.Time `json:"began,omitzero"`
	// Emptied is when the last run left.
	// +optional
	Emptied metav1.Time `json:"emptied,omitzero"`
	// Closed is when the pod was closed to runs.
	// +optional
	Closed metav1.Time `json:"closed,omitzero"`
	// Admitted counts the runs that the pod took in its life.
	Admitted int64 `json:"admitted"`
	// Finished runs succeeded on the pod.
	Finished int64 `json:"finished"`
	// Failed runs ended on the pod with their handler's error, before the drain or during it.
	// +optional
	Failed int64 `json:"failed"`
	// HandedOff runs left at a checkpoint.
	HandedOff int64 `json:"handedOff"`
	// Parked runs left to wait for a signal.
	Parked int64 `json:"parked"`
	// Cancelled runs were stopped on request.
	Cancelled int64 `json:"cancelled"`
	// Orphaned runs left between checkpoints, so their step in flight may repeat.
	Orphaned int64 `json:"orphaned"`
	// Refused counts the starts that the pod turned away.
	Refused int64 `json:"refused"`
	// UnknownEffects counts the side effects whose outcome the pod did not report.
	UnknownEffects int64 `json:"unknownEffects"`
}
