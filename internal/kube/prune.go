package kube

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// PruneAnnotation, with the value "disabled", keeps [Cluster.Prune] from deleting an object.
const PruneAnnotation = "sluice.dev/prune"

// Kept reports whether an object asks never to be deleted, in Sluice's words or in Helm's.
func Kept(object *unstructured.Unstructured) bool {
	annotations := object.GetAnnotations()
	return annotations[PruneAnnotation] == "disabled" || annotations["helm.sh/resource-policy"] == "keep"
}

// leftover is an object that was applied and is no longer wanted.
type leftover struct {
	ref      Ref
	resource resource
	// live is nil until the object has been read, and if it has gone.
	live   *unstructured.Unstructured
	spared bool
}

// Prune deletes the objects of applied that are not in keep, in any version of
// their kind. It spares those that no longer carry the owner's mark or that are
// [Kept], and any Namespace or CustomResourceDefinition that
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
			if err := c.remove(ctx, l.resource, l.live); err != nil {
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
		live, err := c.get(ctx, l.resource, l.ref)
		if err != nil {
			return err
		}
		if l.live = nil; live == nil || live.GetDeletionTimestamp() != nil {
			continue
		}
		l.live = live
		l.spared = live.GetAnnotations()[OwnerAnnotation] != owner || Kept(live) || slices.ContainsFunc(staying, l.takesAlong)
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
