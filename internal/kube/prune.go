package kube

import (
	"cmp"
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
)

// PruneAnnotation, with the value "disabled", keeps [Cluster.Prune] from deleting an object.
const PruneAnnotation = "sluice.dev/prune"

// leftover is an object that was applied and is no longer wanted.
type leftover struct {
	ref      Ref
	resource resource
	// live is nil until the object has been read, and if it has gone.
	live   *unstructured.Unstructured
	spared bool
}

// Prune deletes the objects of applied that are not in keep, in any version of
// their kind. It spares those that no longer carry the owner's mark or that opt
// out by [PruneAnnotation], and any Namespace or CustomResourceDefinition that
// would take a kept or spared object with it. It does not wait for finalizers.
// After an error too, it returns what it deleted.
func (c *Cluster) Prune(ctx context.Context, owner string, applied, keep []Ref) (deleted []Ref, err error) {
	if owner == "" {
		return nil, errors.New("pruning needs an owner")
	}
	leftovers, err := c.leftovers(applied, keep)
	if err != nil {
		return nil, err
	}
	prune := func() error {
		if err := c.inspect(ctx, owner, leftovers, keep); err != nil {
			return err
		}
		for _, l := range leftovers {
			if l.live == nil || l.spared {
				continue
			}
			if err := c.remove(ctx, l); err != nil {
				return err
			}
			deleted = append(deleted, l.ref)
		}
		return nil
	}
	err = c.authorized(prune, func(r *review) error { return r.pruning(ctx, leftovers) })
	return deleted, err
}

// leftovers are in the reverse of the order of applying, so contents come
// before their Namespace or definition.
func (c *Cluster) leftovers(applied, keep []Ref) ([]*leftover, error) {
	settled := map[identity]bool{}
	for _, ref := range keep {
		settled[ref.identity()] = true
		settled[identity{kind: namespaceKind, name: ref.Namespace}] = true
	}
	var leftovers []*leftover
	for _, ref := range applied {
		if settled[ref.identity()] {
			continue
		}
		settled[ref.identity()] = true
		// The version that was applied may have been retired since.
		where, err := c.resourceFor(ref.gvk())
		if _, unknown := errors.AsType[*UnknownKindError](err); unknown {
			where, err = c.resourceFor(ref.gvk().GroupKind().WithVersion(""))
		}
		if _, unknown := errors.AsType[*UnknownKindError](err); unknown {
			continue
		}
		if err != nil {
			return nil, err
		}
		leftovers = append(leftovers, &leftover{ref: ref, resource: where})
	}
	slices.SortStableFunc(leftovers, func(a, b *leftover) int {
		return cmp.Compare(stage(b.ref.identity().kind), stage(a.ref.identity().kind))
	})
	return leftovers, nil
}

// inspect reads the leftovers and decides which are spared.
func (c *Cluster) inspect(ctx context.Context, owner string, leftovers []*leftover, keep []Ref) error {
	staying := slices.Clone(keep)
	for _, l := range leftovers {
		l.live = nil
		live, err := l.resource.in(c.objects, l.ref.Namespace).Get(ctx, l.ref.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && live.GetDeletionTimestamp() != nil {
			continue
		}
		if err != nil {
			return classify(l.ref, err)
		}
		annotations := live.GetAnnotations()
		l.live = live
		l.spared = annotations[OwnerAnnotation] != owner || annotations[PruneAnnotation] == "disabled" ||
			slices.ContainsFunc(staying, l.takesAlong)
		if l.spared {
			staying = append(staying, l.ref)
		}
	}
	return nil
}

// takesAlong reports whether deleting the leftover would delete other.
func (l *leftover) takesAlong(other Ref) bool {
	kind := l.ref.identity().kind
	switch {
	case kind == namespaceKind && other.Namespace == l.ref.Name:
		return true
	case kind == crdKind && other.identity().kind == kindDefinedBy(l.live):
		return true
	default:
		// A reference that was never placed can give a cluster-scoped object a namespace.
		return !l.resource.namespaced && other.identity().kind == kind && other.Name == l.ref.Name
	}
}

func (c *Cluster) remove(ctx context.Context, l *leftover) error {
	err := l.resource.in(c.objects, l.ref.Namespace).Delete(ctx, l.ref.Name, metav1.DeleteOptions{
		Preconditions: metav1.NewUIDPreconditions(string(l.live.GetUID())),
		// A Job's default is to leave its pods behind.
		PropagationPolicy: ptr.To(metav1.DeletePropagationBackground),
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return classify(l.ref, err)
	}
	return nil
}
