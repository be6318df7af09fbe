package pipeline

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// removalsAtOnce leaves most of a namespace's writes to its promotions.
const removalsAtOnce = 4

// expire removes what is beyond the limits on history and detail. The garbage collector
// removes what a Bundle owns.
func (p *pass) expire(ctx context.Context) {
	expired := p.snapshot.Expired()
	for _, release := range expired {
		p.note(p.Store.Remove(ctx, release.Bundle))
	}
	retirable := p.snapshot.Retirable()
	for _, release := range p.snapshot.Releases {
		swept := release.Graph == nil && len(release.Steps)+len(release.Gates) == 0
		if swept || !release.Bundle.Status.Phase.Finished() || slices.Contains(expired, release) {
			continue
		}
		// The Graph goes first, or its nodes' objects would be made again.
		if release.Graph == nil || slices.Contains(retirable, release) && p.note(p.Store.Remove(ctx, release.Graph)) {
			p.note(p.removeNodes(ctx, release))
		}
	}
	for _, action := range p.snapshot.ExpiredActions() {
		p.note(p.Store.Remove(ctx, &action))
	}
}

// removeNodes deletes a release's steps and gate instances. Kubernetes' garbage collector would
// read each one first, and by default makes only some tens of requests a second for the whole cluster.
func (p *pass) removeNodes(ctx context.Context, release *promotion.Release) error {
	var removals errgroup.Group
	removals.SetLimit(removalsAtOnce)
	for _, step := range release.Steps {
		removals.Go(func() error { return p.Store.Remove(ctx, step) })
	}
	for _, instance := range release.Gates {
		removals.Go(func() error { return p.Store.Remove(ctx, instance) })
	}
	return removals.Wait()
}

// adoptAll has a Bundle deleted along with its Pipeline, and what people have said
// about it along with the Bundle.
func (p *pass) adoptAll(ctx context.Context, release *promotion.Release) {
	if p.snapshot.Pipeline == nil {
		return
	}
	p.adopt(ctx, release.Bundle, promotion.OwnedBy(p.snapshot.Pipeline, "Pipeline"))
	bundle := promotion.OwnedBy(release.Bundle, "Bundle")
	for _, approval := range release.Approvals {
		p.adopt(ctx, approval, bundle)
	}
	for _, override := range release.Overrides {
		p.adopt(ctx, override, bundle)
	}
	for _, action := range release.Actions {
		p.adopt(ctx, action, bundle)
	}
}

func (p *pass) adopt(ctx context.Context, before client.Object, owner metav1.OwnerReference) {
	if slices.ContainsFunc(before.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.Kind == owner.Kind && ref.Name == owner.Name }) {
		return
	}
	object := before.DeepCopyObject().(client.Object)
	object.SetOwnerReferences(append(object.GetOwnerReferences(), owner))
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{v1alpha1.LabelPipeline: p.snapshot.Name.Name}))
	p.note(p.Store.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
}
