package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/remote/giturl"
)

// Subscription is one of the sources from which a Pipeline gets its releases.
type Subscription struct {
	Name         string                    `json:"name"`
	Type         v1alpha1.SubscriptionType `json:"type"`
	Repositories []string                  `json:"repositories"`
	Ready        bool                      `json:"ready"`
	Cause
	PassedOver []v1alpha1.PassedOver `json:"passedOver,omitempty"`
}

// Subscriptions returns a Pipeline's, or none if the caller may not list them.
func (s *Service) Subscriptions(ctx context.Context, pipeline types.NamespacedName) (views []Subscription, _ error) {
	var list v1alpha1.SubscriptionList
	if err := s.client.List(ctx, &list, client.InNamespace(pipeline.Namespace)); err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("listing Subscriptions: %w", err)
	}
	for i := range list.Items {
		if one := &list.Items[i]; one.Spec.Pipeline == pipeline.Name {
			repositories := one.Spec.Repositories()
			if git := one.Spec.Git; git != nil {
				// The URL's user name may be a token.
				repositories = []string{giturl.Parse(git.RepoURL).Repository().String()}
			}
			views = append(views, Subscription{
				Name: one.Name, Type: one.Spec.Type, Repositories: repositories,
				Ready: condition.Of(one).State == condition.Ready, Cause: recordedCause(one), PassedOver: one.Status.PassedOver,
			})
		}
	}
	slices.SortFunc(views, func(a, b Subscription) int { return cmp.Compare(a.Name, b.Name) })
	return views, nil
}
