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

func (q Query) ref() Ref {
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
		return nil, &InvalidError{q.ref(), fmt.Sprintf("the label selector %q: %v", q.LabelSelector, err)}
	}
	if q.Namespace != "" && !isNamespaceName(q.Namespace) {
		return nil, &InvalidError{q.ref(), fmt.Sprintf("%q is not the name of a namespace", q.Namespace)}
	}
	where, err := c.locate(q.ref(), nil)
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
			return unknownKind(q.ref().gvk())
		default:
			return classify(q.ref(), err)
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
