package v1alpha1

// Labels on an agent's pods. ControllerRevisions carry the first two.
const (
	// WorkloadLabel holds the workload's name.
	WorkloadLabel = "agentdrain.dev/workload"
	// RevisionLabel holds the hash of the revision.
	RevisionLabel = "agentdrain.dev/revision"
	// ServingLabel is "true" until the pod is chosen for a drain. The selector of /scale requires it.
	ServingLabel = "agentdrain.dev/serving"
)

// ForceDrainAnnotation fences the runs that are still on a draining pod, when it is set to "true".
const ForceDrainAnnotation = "agentdrain.dev/force-drain"
