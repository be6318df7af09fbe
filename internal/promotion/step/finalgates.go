package step

import (
	"context"
	"fmt"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/promotion/verify"
)

// passFinalGates withholds the verdict, and so all that is downstream, until the
// gates and approvals that a merge bypassed and the post-deploy gates let it go. The
// first may take as long as they like; the last have the health timeout.
func passFinalGates(ctx context.Context, in *input) (result, error) {
	// What stays unknown closes the gates that read it, and must not keep the others from their verdict.
	_ = in.complete(ctx)
	now, env := in.clock.Now(), &in.change.Plan.Environment
	bypassed, postDeploy := in.finalGates()
	past, block := "a gate", in.snapshot.Pass(in.release, env.Name, bypassed, now)
	if block == nil && in.release.MergedUnapproved(env.Name) {
		past, block = "its approvals", in.snapshot.AwaitApprovals(in.release, env.Name)
	}
	if block != nil {
		held := in.hold(block)
		held.Reason, held.Message = promotion.ReasonGateBypassed, "merged past "+past+", so the release goes no further: "+block.Message
		return result{restart: true}, held
	}

	block = in.snapshot.Pass(in.release, env.Name, postDeploy, now)
	if block == nil {
		return result{message: "every gate is open"}, nil
	}
	timeout := verify.Timeout(env)
	deadline := in.start().Add(timeout)
	if !now.Before(deadline) {
		return result{}, halt.Fail(ReasonGateFailed, fmt.Errorf("after %s, %w", timeout, block))
	}
	held := in.hold(block)
	held.Deadline = promotion.Earliest(held.Deadline, deadline)
	return result{}, held
}

func (in *input) finalGates() (bypassed, postDeploy []*v1alpha1.PolicyGate) {
	env := in.change.Plan.Environment.Name
	return in.snapshot.BypassedGates(in.release, env), in.snapshot.GatesFor(in.release, env, v1alpha1.GatePostDeploy)
}
