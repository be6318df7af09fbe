package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/health"
	"github.com/sluice-cd/sluice/internal/kube"
)

// ReasonKubeconfigRefused says that the Secret in health.cluster cannot be used.
const ReasonKubeconfigRefused = "KubeconfigRefused"

const defaultHealthTimeout = 10 * time.Minute

// healthCheck waits until this release is healthy, has failed, or is out of time.
func healthCheck(ctx context.Context, p *pass) (string, error) {
	timeout := p.env.Health.Timeout.Or(defaultHealthTimeout)
	deadline := p.allowing(timeout)
	late := !p.Clock.Now().Before(deadline)

	sizes := map[string]int32{}
	verdict, err := p.inspect(ctx, sizes, false)
	if is[*halt](err) && classify(err).Phase == v1alpha1.StepFailed || ctx.Err() != nil {
		return "", cmp.Or(err, ctx.Err())
	}
	switch {
	case err != nil && late:
		return "", fail(ReasonHealthUnknown, fmt.Errorf("health is still unknown after %s: %w", timeout, err))
	case err != nil:
		return "", unknownHealth(err, deadline)
	case verdict.State == health.Healthy:
		if p.env.Bake != nil {
			p.Status.Bake = &v1alpha1.BakeStatus{HealthySince: health.Stamp(p.Clock.Now()), Replicas: sizes, Attempt: p.Status.Attempt}
		}
		return verdict.Message, nil
	case verdict.State == health.Failed:
		return "", fail(ReasonUnhealthy, errors.New(verdict.Message))
	case late:
		return "", fail(ReasonHealthTimeout, fmt.Errorf("not healthy after %s: %s", timeout, verdict.Message))
	default:
		return "", wait(ReasonRollingOut, verdict.Message, deadline)
	}
}

// allowing returns when the running step will have had this much time.
func (p *pass) allowing(timeout time.Duration) time.Time {
	// StartedAt is rounded down to a second, which must not shorten the timeout.
	return p.record.StartedAt.Add(timeout + time.Second)
}

// unknownHealth ends the pass, and asks for another: no watch tells when a right
// is granted, a kind installed or a cluster back.
func unknownHealth(err error, deadline time.Time) error {
	reason := cmp.Or(Misconfiguration(err), ReasonHealthUnknown)
	if is[*kube.KubeconfigError](err) {
		reason = ReasonKubeconfigRefused
	}
	unknown := stall(reason, err)
	unknown.Deadline = deadline
	return unknown
}
