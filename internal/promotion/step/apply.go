package step

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/applier"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/promotion/verify"
)

// apply applies the landed commit with its hooks, and prunes what earlier
// promotions applied and this one does not.
func apply(ctx context.Context, in *input) (result, error) {
	if in.paused != nil {
		return result{}, in.paused
	}
	landed, before := in.landed(), in.history.applied()
	at, last := landed.Site, before.Last
	cluster, err := at.Cluster(ctx)
	if err != nil {
		return result{}, err
	}
	request := applier.Request{
		Cluster: cluster.Succeeding(in.snapshot.Abandoned), Owner: before.Owner,
		Subject: promotion.ApplySubject(landed.Bundle, in.status.Attempt), Last: last,
		Retry:    last != nil && in.status.Apply != nil && last.Run == in.status.Apply.Run,
		Rollback: landed.Rollback, Prune: prunes(at.Env), Timeout: verify.Timeout(at.Env),
		Clock: in.clock, Wake: at.Wake,
		Render: func(ctx context.Context, revision int, lookup render.Lookup) ([]*unstructured.Unstructured, error) {
			objects, err := landed.RenderToApply(ctx, render.Chart{Revision: revision, Rollback: landed.Rollback, Lookup: lookup})
			if err != nil {
				return nil, err
			}
			return objects, cluster.Place(objects, at.Namespace())
		},
		Checkpoint: func(ctx context.Context, record applier.Record) error {
			return in.driver.checkpoint(ctx, result{applied: &record})
		},
	}
	record, err := request.Run(ctx, applier.Record{Inventory: before.Inventory, Apply: in.status.Apply, Hooks: in.status.Hooks})
	message, err := applied(record, err)
	return result{message: message, applied: &record}, err
}

func prunes(env *v1alpha1.Environment) bool {
	return env.Apply == nil || ptr.Deref(env.Apply.Prune, true)
}

// applied says how an apply ended.
func applied(record applier.Record, err error) (string, error) {
	waiting, waits := errors.AsType[*applier.Waiting](err)
	switch {
	case waits:
		return "", halt.Wait(ReasonApplying, waiting.Message, waiting.Deadline)
	case halt.Has[*applier.HookError](err):
		return "", halt.Fail(promotion.ReasonUnhealthy, err)
	case halt.Has[*applier.StuckError](err):
		return "", halt.Fail(ReasonStepTimeout, err)
	case halt.Has[*kube.InvalidError](err):
		return "", halt.Fail(ReasonApplyRejected, err)
	case err != nil:
		return "", err
	case len(record.Hooks) > 0:
		return fmt.Sprintf("%s; hooks run: %d", record.Apply.Objects, len(record.Hooks)), nil
	}
	return record.Apply.Objects, nil
}

// hookTime is the time that the apply's hooks may take, each by a limit of its own.
func hookTime(status *v1alpha1.PromotionStepStatus) time.Duration {
	return time.Duration(len(status.Hooks)) * (verify.Timeout(&status.Plan.Environment) + time.Second)
}
