package soak_test

import (
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// patience is how long a release may take, whatever strikes meanwhile.
const patience = 5 * time.Minute

// resting returns the apps whose releases have gone as far as they should. It ends the
// test if one has been lost on its way.
func (s *soak) resting(tm *team) (resting []*app) {
	for _, a := range tm.apps {
		bundles := s.seen.bundlesOf(a.name)
		err := a.atRest(bundles, s.seen.bundle(a.bundle))
		if err == nil {
			resting = append(resting, a)
		} else if time.Since(a.since) > patience {
			s.check()
			s.t.Fatalf("%s is stuck: %v\n%s", a.name, err, s.seen.story(a.name))
		}
		for _, b := range bundles {
			// A rollback names its environment, so after a rename a person has to withdraw it.
			if b.undoes != "" && b.reason == promotion.ReasonUnknownEnvironment && !slices.Contains(a.environments, b.target) {
				s.deleteBundle(a, b.name)
			}
		}
	}
	return resting
}

// atRest takes the app's Bundles that exist, and the last that it created, which may have gone.
func (a *app) atRest(bundles []bundle, last bundle) error {
	if a.bundle != "" && last.name == "" {
		return fmt.Errorf("%s has not been seen", a.bundle)
	}
	rolledBack := false
	for _, b := range bundles {
		if blocked := b.reason == promotion.ReasonGateBlocked && gated(b.tag) || b.reason == promotion.ReasonHeldBack && (a.disturbed || b.name != last.name); !b.phase.Finished() && !blocked {
			return fmt.Errorf("%s is %s, %s: %s", b.name, b.phase, b.reason, b.message)
		}
		rolledBack = rolledBack || b.undoes == last.name && b.phase == v1alpha1.BundleVerified
	}
	switch {
	case a.disturbed:
	case last.phase == v1alpha1.BundleSuperseded:
		return fmt.Errorf("%s is superseded, though it is the last: %s", last.name, last.message)
	case broken(last.tag) && !rolledBack:
		return fmt.Errorf("%s has not been rolled back", last.name)
	}
	return nil
}

func (s *soak) deleteBundle(a *app, name string) {
	b := &v1alpha1.Bundle{}
	b.Namespace, b.Name = a.team.Namespace, name
	s.must(client.IgnoreNotFound(s.client.Delete(s.t.Context(), b)))
}
