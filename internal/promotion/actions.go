package promotion

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// Requests returns the retries and aborts that people have asked for at an
// environment, oldest first.
func (r *Release) Requests(env string) []*v1alpha1.PromotionAction {
	return slices.DeleteFunc(slices.Clone(r.Actions), func(a *v1alpha1.PromotionAction) bool {
		return a.Spec.Environment != env || a.Spec.Action != v1alpha1.ActionRetry && a.Spec.Action != v1alpha1.ActionAbort
	})
}

// asked returns the latest request at an environment if it is of that kind and
// has not been carried out.
func (r *Release) asked(env string, action v1alpha1.Action) *v1alpha1.PromotionAction {
	requests := r.Requests(env)
	if len(requests) == 0 {
		return nil
	}
	latest, step := requests[len(requests)-1], r.Steps[env]
	if latest.Spec.Action != action || step != nil && slices.Contains(step.Status.Handled, latest.Name) {
		return nil
	}
	return latest
}

// promotedTo returns the environments that people have sent the release on to.
func (r *Release) promotedTo() []string {
	var environments []string
	for _, action := range r.Actions {
		if action.Spec.Action == v1alpha1.ActionPromote {
			environments = append(environments, action.Spec.Environment)
		}
	}
	return environments
}

// Extended reports whether a release has been sent on to an environment that its
// Graph lacks.
func (s *Snapshot) Extended(r *Release) bool {
	route, block := s.Route(r)
	return block == nil && r.Graph != nil && slices.ContainsFunc(r.promotedTo(), func(env string) bool {
		return route.Has(env) && !r.hasNode(env)
	})
}

// insistedSince reports whether someone has promoted or retried the release since then.
func (r *Release) insistedSince(then metav1.Time) bool {
	return slices.ContainsFunc(r.Actions, func(a *v1alpha1.PromotionAction) bool {
		return a.Spec.Action != v1alpha1.ActionAbort && !a.CreationTimestamp.Before(&then)
	})
}
