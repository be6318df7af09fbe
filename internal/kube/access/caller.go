package access

import (
	"context"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	authenticationv1 "k8s.io/api/authentication/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// UserName returns the name by which the API server knows the caller.
func UserName(ctx context.Context, c client.Client) (string, error) {
	var review authenticationv1.SelfSubjectReview
	// A controller's client would otherwise wait to see the review in its cache.
	if err := c.Create(ctx, &review, client.DisableReadYourWritesConsistency); err != nil {
		return "", fmt.Errorf("asking the cluster who you are: %w", err)
	}
	return review.Status.UserInfo.Username, nil
}

// May reports whether RBAC grants the caller a verb on one of Sluice's resources.
// The object's name may be empty. It is for deciding what to offer: the API
// server decides again when the caller acts.
func May(ctx context.Context, c client.Client, verb, resource string, object types.NamespacedName) (bool, error) {
	review := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Group: v1alpha1.GroupVersion.Group, Resource: resource, Verb: verb, Namespace: object.Namespace, Name: object.Name,
		},
	}}
	if err := c.Create(ctx, &review); err != nil {
		return false, fmt.Errorf("asking whether you may %s %s: %w", verb, resource, err)
	}
	return review.Status.Allowed, nil
}

// Namespaces lists the names of the cluster's namespaces.
func Namespaces(ctx context.Context, c client.Client) (List[string], error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NamespaceList"))
	if err := c.List(ctx, &list); err != nil {
		return List[string]{}, fmt.Errorf("listing namespaces: %w", err)
	}
	var names []string
	for i := range list.Items {
		names = append(names, list.Items[i].Name)
	}
	return ListOf(names), nil
}
