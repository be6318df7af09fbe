package convention

import "regexp"

const (
	// GatesContext names the commit status that tells the forge what the gates say.
	GatesContext = "sluice/gates"
	// BranchPrefix starts the name of each branch that Sluice proposes from.
	BranchPrefix = "sluice/"
)

// ReviewBranches matches those branches, of any namespace or cluster.
var ReviewBranches = regexp.MustCompile(`^` + BranchPrefix + `[^/]+/[^/]+/[0-9a-f]{8}(-\d+)?$`)
