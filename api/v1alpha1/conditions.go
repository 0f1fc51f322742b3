package v1alpha1

// The types of condition. Exactly one of the first three is True, and they share a reason.
const (
	// ConditionReady says that every replica is updated and available, and no wave is waiting.
	ConditionReady = "Ready"
	// ConditionReconciling says that the controller is working towards Ready.
	ConditionReconciling = "Reconciling"
	// ConditionStalled says that the workload is unlikely to become Ready without help.
	ConditionStalled = "Stalled"
	// ConditionAvailable says that no more than maxUnavailable replicas are missing.
	ConditionAvailable = "Available"
	// ConditionDrained says that no old or draining pod is left.
	ConditionDrained = "Drained"
	// ConditionBudgetFits says that the grace period cuts no run short.
	ConditionBudgetFits = "BudgetFits"
	// ConditionRunsHealthy says that no run is Held or hung, lacks a handler, or has waited long for a pod.
	ConditionRunsHealthy = "RunsHealthy"
	// ConditionProfileAccurate says that real runs keep within the profile.
	ConditionProfileAccurate = "ProfileAccurate"
)

// The reasons of Ready, Reconciling and Stalled.
const (
	ReasonUpToDate = "UpToDate"

	ReasonWaitingForPods       = "WaitingForPods"
	ReasonWaitingForHandoff    = "WaitingForHandoff"
	ReasonWaitingForAcceptance = "WaitingForAcceptance"
	ReasonWaitingForDrains     = "WaitingForDrains"
	ReasonReplacingPods        = "ReplacingPods"
	ReasonPodsRefused          = "PodsRefused"
	ReasonPaused               = "Paused"
	ReasonLedgerUnreachable    = "LedgerUnreachable"

	ReasonInvalidTemplate          = "InvalidTemplate"
	ReasonRunsRejected             = "RunsRejected"
	ReasonRunsStranded             = "RunsStranded"
	ReasonProgressDeadlineExceeded = "ProgressDeadlineExceeded"
	ReasonWrongDatabase            = "WrongDatabase"
)

// The reasons of the other conditions. RunsHealthy also uses ReasonRunsStranded, ReasonLedgerUnreachable and ReasonWrongDatabase.
const (
	ReasonEnoughReplicas = "EnoughReplicas"
	ReasonTooFewReplicas = "TooFewReplicas"

	ReasonNoOldPods     = "NoOldPods"
	ReasonOldPodsRemain = "OldPodsRemain"
	ReasonPodsDraining  = "PodsDraining"
	ReasonDrainOverdue  = "DrainOverdue"

	ReasonFits          = "Fits"
	ReasonGraceTooShort = "GraceTooShort"
	ReasonPreStopClash  = "PreStopClash"

	ReasonNoRunStuck    = "NoRunStuck"
	ReasonRunsHeld      = "RunsHeld"
	ReasonRunsWaiting   = "RunsWaiting"
	ReasonRunsUnhandled = "RunsUnhandled"
	ReasonRunsHung      = "RunsHung"

	ReasonWithinProfile   = "WithinProfile"
	ReasonProfileExceeded = "ProfileExceeded"
	ReasonNothingObserved = "NothingObserved"
)
