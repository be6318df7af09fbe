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
	ReasonInvalidGate        = "InvalidGate"
	ReasonPromoting          = "Promoting"
	ReasonVerified           = "Verified"
	ReasonUnchecked          = "Unchecked"
	ReasonSuperseded         = "Superseded"
)
