package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice-cd/sluice/internal/health"
)

const defaultHealthTimeout = 10 * time.Minute

// healthCheck waits until this release is healthy, has failed, or is out of time.
func healthCheck(ctx context.Context, p *pass) (string, error) {
	timeout := p.env.Health.Timeout.Or(defaultHealthTimeout)
	// StartedAt is rounded down to a second, which must not shorten the timeout.
	deadline := p.record.StartedAt.Add(timeout + time.Second)
	late := !p.Clock.Now().Before(deadline)

	verdict, err := p.checkWorkloads(ctx)
	if is[*halt](err) || ctx.Err() != nil {
		return "", cmp.Or(err, ctx.Err())
	}
	if err == nil && verdict.State == health.Unknown {
		err = errors.New(verdict.Message)
	}
	switch {
	case err != nil && late:
		return "", fail(ReasonHealthUnknown, fmt.Errorf("health is still unknown after %s: %w", timeout, err))
	case err != nil:
		unknown := stall(cmp.Or(Misconfiguration(err), ReasonHealthUnknown), err)
		unknown.Deadline = deadline
		return "", unknown
	case verdict.State == health.Healthy:
		return verdict.Message, nil
	case verdict.State == health.Failed:
		return "", fail(ReasonUnhealthy, errors.New(verdict.Message))
	case late:
		return "", fail(ReasonHealthTimeout, fmt.Errorf("not healthy after %s: %s", timeout, verdict.Message))
	default:
		return "", wait(ReasonRollingOut, verdict.Message, deadline)
	}
}
