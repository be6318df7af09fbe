package kube

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// MayApply returns a [*ForbiddenError] with the rights that [Cluster.Apply] would
// lack for the objects, which must have been placed, and those to run the hooks
// among them. It writes nothing.
func (c *Cluster) MayApply(ctx context.Context, owner string, objects []*unstructured.Unstructured) error {
	changes, err := c.plan(owner, objects)
	if err != nil {
		return err
	}
	for _, ch := range changes {
		// Any release may have to replace it.
		ch.remake = RunsOnce(ch.ref)
		err := c.read(ctx, owner, ch)
		if _, denied := errors.AsType[*denial](err); err != nil && !denied {
			return err
		}
	}
	r := &review{cluster: c, answers: map[Right]bool{}, missing: map[Right]bool{}}
	if err := r.applying(ctx, changes); err != nil || len(r.missing) == 0 {
		return err
	}
	return r.forbidden()
}
