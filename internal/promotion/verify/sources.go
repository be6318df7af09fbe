package verify

import (
	"context"
	"fmt"
	"sync"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/health"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
)

// Sources spares each promotion a rendering at each event of its rollout. The zero
// value is ready for use.
type Sources struct{ bySubscriber sync.Map }

// Forget drops what is kept for an environment whose promotion has ended.
func (s *Sources) Forget(subscriber string) { s.bySubscriber.Delete(subscriber) }

type renderedSource struct {
	// of identifies the attempt.
	of     string
	source *Source
}

// source returns what the landed commit gives the environment.
func (w *Watch) source(ctx context.Context, check *Check) (*Source, error) {
	attempt := fmt.Sprint(w.Landed.Bundle.UID, w.Landed.Commit, w.Attempt)
	if kept, ok := w.Sources.bySubscriber.Load(check.Subscriber); ok && kept.(*renderedSource).of == attempt {
		return kept.(*renderedSource).source, nil
	}
	landed, err := w.Landed.View(ctx)
	if err != nil {
		return nil, err
	}
	after, unrendered, err := w.Landed.Objects(ctx, landed.Draft(), w.Landed.Paths...)
	if err != nil {
		return nil, err
	}
	if unrendered != nil && check.Target == nil && check.Applied == nil {
		return nil, w.Landed.CannotRender(w.Step, unrendered)
	}
	pins, err := w.Landed.Pins(ctx)
	if err != nil {
		return nil, err
	}
	release := check.Release
	release.Config = release.Config || inflates(pins)
	var earlier []Rendering
	if NeedsEarlier(release, after) {
		if earlier, err = w.Landed.WithoutRelease(ctx, landed); err != nil {
			return nil, err
		}
	}

	source := NewSource(release, w.Landed.Plan.DeployedDir(), unrendered == nil, after, earlier...)
	source.notePins(pins, release.Charts)
	for _, before := range earlier {
		source.Replaced = append(source.Replaced, change.PinsIn(before)...)
	}
	if check.Target == nil && source.Whole {
		if err := w.noteWorkloads(source, release, check.Namespace); err != nil {
			return nil, err
		}
	}
	w.Sources.bySubscriber.Store(check.Subscriber, &renderedSource{attempt, source})
	return source, nil
}

// noteWorkloads records the rendered objects whose health counts, and fails if
// there is none.
func (w *Watch) noteWorkloads(source *Source, release health.Release, namespace string) error {
	w.Workloads = nil
	for _, object := range source.Objects {
		if object.Carries(release) {
			if object.Namespace == "" {
				object.Namespace = namespace
			}
			images := change.ImageStrings(health.RunBy(release.Images, object.Images))
			w.Workloads = append(w.Workloads, v1alpha1.Workload{ObjectReference: v1alpha1.ObjectReference(object.Ref), Images: images})
		}
	}
	if len(w.Workloads) == 0 && len(release.Images) > 0 {
		return halt.Fail(change.ReasonImageNotUsed, fmt.Errorf("no rendered workload asks for %s, so none can prove it healthy; set health.resource, or another health.type",
			health.Describe(release.Images)))
	}
	return nil
}
