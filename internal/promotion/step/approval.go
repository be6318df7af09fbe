package step

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
)

// waitForApproval holds a change that has been built, so that its diff and findings
// are on record for whoever decides.
func waitForApproval(_ context.Context, in *input) (result, error) {
	env, now := &in.change.Plan.Environment, in.clock.Now()
	block := in.snapshot.MayLand(in.release, env.Name, now)
	if block == nil {
		return result{message: "approved by " + strings.Join(in.snapshot.Tally(in.release, env.Name).Counted, ", ")}, nil
	}
	held := in.hold(block)
	if timeout := env.WaitForMergeTimeout.Or(0); timeout > 0 {
		deadline := in.start().Add(timeout)
		if !now.Before(deadline) {
			return result{}, halt.Fail(promotion.ReasonRejected, fmt.Errorf("it was not pushed within %s: %w", env.WaitForMergeTimeout, block))
		}
		held.Deadline = promotion.Earliest(held.Deadline, deadline)
	}
	return result{}, held
}
