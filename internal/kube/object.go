package kube

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Get reads an object. It returns nil for one that does not exist.
func (c *Cluster) Get(ctx context.Context, ref Ref) (live *unstructured.Unstructured, _ error) {
	where, err := c.locate(ref, nil)
	if err != nil {
		return nil, err
	}
	err = c.authorized(
		func() (err error) { live, err = c.get(ctx, where, ref); return err },
		func(r *review) error { return r.requireOn(ctx, where, ref.Namespace, ref.Name, "get") })
	return live, err
}

func (c *Cluster) get(ctx context.Context, where resource, ref Ref) (*unstructured.Unstructured, error) {
	live, err := where.in(c.objects, ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, classify(ref, err)
	}
	return live, nil
}

// Delete deletes an object that has been read, and not another of its name. It does not wait.
func (c *Cluster) Delete(ctx context.Context, live *unstructured.Unstructured) error {
	ref := RefOf(live)
	where, err := c.locate(ref, nil)
	if err != nil {
		return err
	}
	return c.authorized(
		func() error { return c.remove(ctx, where, live) },
		func(r *review) error { return r.requireOn(ctx, where, ref.Namespace, ref.Name, "delete") })
}

func (c *Cluster) remove(ctx context.Context, where resource, live *unstructured.Unstructured) error {
	// A Job's default is to leave its pods behind. One that still runs stays until
	// they have stopped, so that its successor does not run beside them.
	propagation := metav1.DeletePropagationBackground
	if active, _, _ := unstructured.NestedInt64(live.Object, "status", "active"); active > 0 && RunsOnce(RefOf(live)) {
		propagation = metav1.DeletePropagationForeground
	}
	err := where.in(c.objects, live.GetNamespace()).Delete(ctx, live.GetName(), metav1.DeleteOptions{
		Preconditions: metav1.NewUIDPreconditions(string(live.GetUID())), PropagationPolicy: &propagation,
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return classify(RefOf(live), err)
	}
	return nil
}

// gone returns a [*DeletingError] for a deleted object that is still there.
func (c *Cluster) gone(ctx context.Context, where resource, ref Ref) error {
	live, err := c.get(ctx, where, ref)
	if live != nil {
		return &DeletingError{ref}
	}
	return err
}

// Lookup reads as Helm's lookup does: an object, or with no name a list, which
// with no namespace spans them all. What does not exist, or is of a kind that is
// not served, gives an empty map. What may not be read is an error.
func (c *Cluster) Lookup(ctx context.Context, ref Ref) (map[string]any, error) {
	found := map[string]any{}
	where, err := c.locate(ref, nil)
	if _, unknown := errors.AsType[*UnknownKindError](err); unknown {
		return found, nil
	} else if err != nil {
		return nil, err
	}
	if ref.Namespace != "" && !isNamespaceName(ref.Namespace) {
		return nil, &InvalidError{ref, fmt.Sprintf("%q is not the name of a namespace", ref.Namespace)}
	}
	if ref.Name != "" {
		if where.namespaced && ref.Namespace == "" {
			return found, nil
		}
		live, err := c.Get(ctx, ref)
		if live != nil {
			found = live.Object
		}
		return found, err
	}
	list := func() error {
		items, err := where.in(c.objects, ref.Namespace).List(ctx, metav1.ListOptions{})
		if err == nil {
			found = items.UnstructuredContent()
		} else if !apierrors.IsNotFound(err) {
			return classify(ref, err)
		}
		return nil
	}
	err = c.authorized(list, func(r *review) error { return r.requireOn(ctx, where, ref.Namespace, "", "list") })
	return found, err
}
