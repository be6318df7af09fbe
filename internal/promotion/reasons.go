package promotion

// The reasons that these rules give in conditions and events.
const (
	ReasonValid              = "Valid"
	ReasonInvalidPipeline    = "InvalidPipeline"
	ReasonPipelineNotFound   = "PipelineNotFound"
	ReasonUnknownEnvironment = "UnknownEnvironment"
	ReasonQueued             = "Queued"
	ReasonPaused             = "Paused"
	ReasonWaitingForUpstream = "WaitingForUpstream"
	ReasonWaitingForTurn     = "WaitingForTurn"
	ReasonUpstreamStopped    = "UpstreamStopped"
	ReasonGateBlocked        = "GateBlocked"
	ReasonWaitingForGate     = "WaitingForGate"
	ReasonGateOpen           = "GateOpen"
	ReasonGateOverridden     = "GateOverridden"
	ReasonInvalidGate        = "InvalidGate"
	ReasonWaitingForApproval = "WaitingForApproval"
	ReasonCreatorUnknown     = "CreatorUnknown"
	ReasonSkipNotPermitted   = "SkipNotPermitted"
	ReasonNotARollback       = "NotARollback"
	ReasonNotTested          = "NotTested"
	ReasonHeldBack           = "HeldBack"
	ReasonPromoting          = "Promoting"
	ReasonVerified           = "Verified"
	ReasonUnchecked          = "Unchecked"
	ReasonSuperseded         = "Superseded"
	ReasonAborted            = "Aborted"
)

// The reasons that steps give and these rules act on.
const (
	// The release itself is at fault, so these three trigger onHealthFailure.
	ReasonUnhealthy     = "Unhealthy"
	ReasonHealthTimeout = "HealthTimeout"
	ReasonBakeFailed    = "BakeFailed"

	// ReasonNotDelivered is a release that is written and has not reached the cluster.
	ReasonNotDelivered = "NotDelivered"
	// ReasonOverwritten says that someone has changed on the branch what a release had written.
	ReasonOverwritten = "Overwritten"
	// ReasonRejected is a pull request that was closed or not merged in time.
	ReasonRejected = "Rejected"
	// ReasonGateBypassed is a merge past a gate that is still closed.
	ReasonGateBypassed = "GateBypassed"
)
