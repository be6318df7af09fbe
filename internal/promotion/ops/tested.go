package ops

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
)

// TestedSet is the release that could be made of what is live in one environment.
type TestedSet struct {
	// Artifacts are in the form of [artifact.Set.String], and All is the whole set in that form.
	Artifacts []string
	All       string
	// Environments are those that it would go to.
	Environments []string
	// LeftOut says what the environment has and the release would lack.
	LeftOut []string
	// Obstacle says why there is no such release.
	Obstacle string
}

// TestedSet returns what a Bundle that starts after an environment would carry now.
func (s *Service) TestedSet(ctx context.Context, pipeline types.NamespacedName, env string) (TestedSet, error) {
	snapshot, err := s.loadEnvironment(ctx, pipeline, env)
	if err != nil {
		return TestedSet{}, err
	}
	tested, block := snapshot.TestedSet(v1alpha1.Intent{StartAfter: env})
	var route *promotion.Route
	if block == nil {
		route, block = snapshot.Route(promotion.NewRelease(&v1alpha1.Bundle{Spec: tested.Spec}))
	}
	if block != nil {
		return TestedSet{Obstacle: block.Message}, nil
	}
	set := artifact.Of(&tested.Spec)
	view := TestedSet{All: set.String(), Environments: route.Order, LeftOut: tested.LeftOut}
	for _, a := range set {
		view.Artifacts = append(view.Artifacts, artifact.Format(a))
	}
	return view, nil
}

// takeTested completes a request that starts after an environment, and returns what it leaves
// out. One with no artifacts gets all that is live there. The controller checks the result again.
func (s *Service) takeTested(ctx context.Context, request *BundleRequest) (leftOut []string, _ error) {
	spec := &request.Spec
	if spec.Intent.StartAfter == "" {
		return nil, nil
	}
	snapshot, err := s.load(ctx, types.NamespacedName{Namespace: request.Namespace, Name: spec.Pipeline})
	if err != nil {
		return nil, err
	}
	if err := checkIntent(snapshot.Pipeline, spec.Intent); err != nil {
		return nil, err
	}
	if len(artifact.Of(spec)) == 0 {
		tested, block := snapshot.TestedSet(spec.Intent)
		if block != nil {
			return nil, access.Conflict("%s", block.Message)
		}
		tested.Spec.Provenance = cmp.Or(spec.Provenance, tested.Spec.Provenance)
		*spec, leftOut = tested.Spec, tested.LeftOut
	}
	if now := artifact.Of(spec).String(); request.Shown != "" && request.Shown != now {
		return nil, access.Conflict("what is live in %s has changed since you looked", spec.Intent.StartAfter)
	}
	if _, block := snapshot.Route(promotion.NewRelease(&v1alpha1.Bundle{Spec: *spec})); block != nil {
		return nil, access.Conflict("%s", block.Message)
	}
	return leftOut, nil
}

// passedBy reports whether the release starts after an environment that does not lead here.
func (t target) passedBy() bool {
	intent := t.release.Bundle.Spec.Intent
	whole, err := promotion.NewRoute(t.Pipeline.Spec.Environments)
	if err != nil || intent.StartAfter == "" {
		return false
	}
	onward, err := whole.For(v1alpha1.Intent{StartAfter: intent.StartAfter})
	return err != nil || !slices.Contains(onward.Order, t.env)
}
