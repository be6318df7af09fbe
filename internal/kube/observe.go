package kube

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

// Query selects objects of one kind. Namespace, Name and LabelSelector each
// narrow it if they are set; Namespace is ignored for a cluster-scoped kind.
type Query struct {
	APIVersion, Kind, Namespace, Name, LabelSelector string
}

// Query selects the one object.
func (r Ref) Query() Query {
	return Query{APIVersion: r.APIVersion, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// Ref names what the query selects. It has no name where the query has none.
func (q Query) Ref() Ref {
	return Ref{q.APIVersion, q.Kind, q.Namespace, q.Name}
}

func (q Query) options() metav1.ListOptions {
	options := metav1.ListOptions{LabelSelector: q.LabelSelector}
	if q.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", q.Name).String()
	}
	return options
}

// Observe reads the objects that match from the API server, and calls wake
// after any later change to that answer, until [Clusters.Forget]. It also calls
// wake when the watch breaks and when it is restored, since a change may have
// been missed. Another call with the same subscriber and query reuses the watch
// and replaces wake. After an error the caller must try again by itself.
//
// Wake runs on the watch's goroutine, so it must not block or call this package.
func (c *Cluster) Observe(ctx context.Context, subscriber string, q Query, wake func()) ([]*unstructured.Unstructured, error) {
	if _, err := labels.Parse(q.LabelSelector); err != nil {
		return nil, &InvalidError{q.Ref(), fmt.Sprintf("the label selector %q: %v", q.LabelSelector, err)}
	}
	if q.Namespace != "" && !isNamespaceName(q.Namespace) {
		return nil, &InvalidError{q.Ref(), fmt.Sprintf("%q is not the name of a namespace", q.Namespace)}
	}
	where, err := c.locate(q.Ref(), nil)
	if err != nil {
		return nil, err
	}
	var list *unstructured.UnstructuredList
	observe := func() (err error) {
		from := source{c, where, q}
		// Before the read, so that no change after it goes to the earlier wake.
		watching := c.watches.renew(subscriber, from, wake)
		list, err = where.in(c.objects, q.Namespace).List(ctx, q.options())
		if err == nil && !watching {
			err = c.watches.start(ctx, subscriber, from, list.GetResourceVersion(), wake)
		}
		switch {
		case err == nil:
			return nil
		case isUnserved(err):
			return unknownKind(q.Ref().gvk())
		default:
			return classify(q.Ref(), err)
		}
	}
	err = c.authorized(observe, func(r *review) error { return r.requireOn(ctx, where, q.Namespace, q.Name, "list", "watch") })
	if err != nil {
		return nil, err
	}
	objects := make([]*unstructured.Unstructured, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	return objects, nil
}

// ObserveOne is [Cluster.Observe] for one object, which is nil if it does not exist.
func (c *Cluster) ObserveOne(ctx context.Context, subscriber string, ref Ref, wake func()) (*unstructured.Unstructured, error) {
	objects, err := c.Observe(ctx, subscriber, ref.Query(), wake)
	if len(objects) == 0 {
		return nil, err
	}
	return objects[0], nil
}
