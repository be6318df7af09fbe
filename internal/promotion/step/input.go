package step

import (
	"context"
	"time"

	"k8s.io/utils/clock"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/applier"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/hook"
	"github.com/sluice-cd/sluice/internal/promotion/proposal"
	"github.com/sluice-cd/sluice/internal/promotion/verify"
)

// run is a step that acts on the world. Its result is kept even with an error, which
// is read by [halt.Classify].
type run func(ctx context.Context, in *input) (result, error)

// input is what such a step gets.
type input struct {
	*builder
	// spec is the step, and index its place in the list.
	spec  v1alpha1.Step
	index int
	// status is a copy from when the step began.
	status v1alpha1.PromotionStepStatus
	// began is when the step first ran, rounded down to a second.
	began time.Time
	// paused is the error with which a pausable step waits out a pause, or nil.
	paused error

	// snapshot and release are for gates and approvals. What came before is history's.
	snapshot      *promotion.Snapshot
	release       *promotion.Release
	driver        recorder
	clock         clock.PassiveClock
	conversations *hook.Conversations
	sources       *verify.Sources
	looks         *looks
	interval      time.Duration
}

// result is all that a step can put on record, beside its change. A zero field changes nothing.
type result struct {
	message      string
	landed       change.Landing
	sourceCommit string
	proposal     *proposal.Record
	applied      *applier.Record
	health       *verify.Record
	outputs      map[string]string
	// restart has the step's time start again with the next pass.
	restart bool
}

// recorder is the [Driver] as steps see it.
type recorder interface {
	// Admit comes before a change is proposed, and MayLand before it reaches its branch.
	Admit(ctx context.Context) error
	MayLand(ctx context.Context) error
	Track(ctx context.Context) error
	// note puts the change as it stands into the status, where gates read it.
	note()
	// checkpoint stores a result now, ahead of something that must not be forgotten.
	checkpoint(ctx context.Context, r result) error
}

// start is when the step's time counts from: the rounding must not shorten it.
func (in *input) start() time.Time { return in.began.Add(time.Second) }

// landed returns the release as it is on its branch.
func (in *input) landed() *change.Landed {
	c := in.change
	return &change.Landed{
		Environment: c.Environment, Release: c.Release, Record: c.Record, Identity: in.history.identity(0),
		Branch: in.status.Branch, Commit: in.status.Commit, SourceCommit: in.status.SourceCommit, Merged: in.status.PullRequest != nil,
	}
}
