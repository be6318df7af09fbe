package change

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/manifest/diff"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// Applied is what Sluice has applied to an environment.
type Applied struct {
	// From is nil until an apply has finished. All that the branch and the Pipeline have
	// gained since then goes to the cluster with the next.
	From *v1alpha1.AppliedFrom
	// Inventory is what has been applied and not pruned, and Prune whether the next apply prunes.
	Inventory []v1alpha1.ObjectReference
	Prune     bool
}

// asApplied returns the environment with the settings that an earlier apply rendered it by.
func (e *Environment) asApplied(from *v1alpha1.AppliedFrom) *Environment {
	plan := *e.Plan
	env := &plan.Environment
	helm := v1alpha1.HelmUpdate{ValuesFile: helmOf(env).ValuesFile, Chart: from.Chart, ReleaseName: from.ReleaseName}
	env.Update.Strategy, env.Update.Helm = v1alpha1.UpdateStrategy(from.Strategy), &helm
	if env.Apply != nil || from.Namespace != "" {
		env.Apply = &v1alpha1.Apply{Namespace: from.Namespace}
	}
	then, at := e.services.Environment(e.Pipeline, &plan), *e.Site
	at.Env = then.env
	then.Site, then.repo, then.remotes = &at, e.repo, e.remotes
	return then
}

// withInventory adds what an apply would delete or create although two renderings do not show
// it: an apply may have stopped halfway, and a remote source may have changed under its name.
func (c *Change) withInventory(ctx context.Context, draft *git.Draft, changes []diff.Change) ([]diff.Change, error) {
	applied, namespace := c.asked.Applied, c.Site.Namespace()
	// Only the cluster knows which kinds have a namespace, and the inventory has its word.
	has := func(objects Rendering, entry v1alpha1.ObjectReference) bool {
		return slices.ContainsFunc(objects, func(object *unstructured.Unstructured) bool {
			if object.GetName() != entry.Name {
				return false
			}
			ref := kube.RefOf(object)
			if entry.Namespace == "" || ref.Namespace == "" && entry.Namespace == namespace {
				ref.Namespace = entry.Namespace
			}
			return ref.Same(kube.Ref(entry))
		})
	}
	var deleted, created Rendering
	for _, change := range changes {
		if change.After == nil {
			deleted = append(deleted, change.Before)
		} else if change.Before == nil {
			created = append(created, change.After)
		}
	}

	install, err := c.layout.objects(draft, render.Chart{})
	if err != nil {
		return nil, fmt.Errorf("%s cannot be rendered: %w", c.env.Dir(), err)
	}
	gone := slices.DeleteFunc(slices.Clone(applied.Inventory), func(entry v1alpha1.ObjectReference) bool {
		return !applied.Prune || has(install, entry) || has(deleted, entry)
	})
	var missing []v1alpha1.ObjectReference
	for _, object := range inNamespace(install, namespace) {
		listed := func(entry v1alpha1.ObjectReference) bool { return has(Rendering{object}, entry) }
		if ref := v1alpha1.ObjectReference(kube.RefOf(object)); !kube.IsHook(object) && !has(created, ref) && !slices.ContainsFunc(applied.Inventory, listed) {
			missing = append(missing, ref)
		}
	}
	if len(gone)+len(missing) == 0 {
		return changes, nil
	}

	// An upgrade may have other objects than an install. It need not render without its lookups.
	const upgrade = 2
	if objects, err := c.layout.objects(draft, render.Chart{Revision: upgrade, Rollback: c.Rollback}); isTrouble(ctx, err) {
		return nil, err
	} else if err == nil {
		gone = slices.DeleteFunc(gone, func(entry v1alpha1.ObjectReference) bool { return has(objects, entry) })
		missing = slices.DeleteFunc(missing, func(entry v1alpha1.ObjectReference) bool { return !has(objects, entry) })
	}
	for i, entry := range slices.Concat(gone, missing) {
		ref, goes := kube.Ref(entry), i < len(gone)
		if stays, err := c.staysAsItIs(ctx, ref, goes); err != nil {
			return nil, err
		} else if stays {
			continue
		}
		object := &unstructured.Unstructured{}
		object.SetAPIVersion(ref.APIVersion)
		object.SetKind(ref.Kind)
		object.SetNamespace(ref.Namespace)
		object.SetName(ref.Name)
		change := diff.Change{After: object}
		if goes {
			change = diff.Change{Before: object}
		}
		changes = append(slices.DeleteFunc(changes, func(other diff.Change) bool { return has(Rendering{other.Object()}, entry) }), change)
	}
	return changes, nil
}

// staysAsItIs reports whether the cluster shows that an apply would not delete an object that
// goes, or not create one that comes. A caller that only looks may not ask, and so assumes that it would.
func (c *Change) staysAsItIs(ctx context.Context, ref kube.Ref, goes bool) (bool, error) {
	if c.Site.Wake == nil {
		return false, nil
	}
	cluster, err := c.Site.Cluster(ctx)
	if err != nil {
		return false, err
	}
	live, err := cluster.Get(ctx, ref)
	switch {
	case err != nil && !halt.Has[*kube.UnknownKindError](err):
		return false, fmt.Errorf("reading %s: %w", ref, err)
	case live == nil:
		return goes, nil
	}
	return !goes || kube.Kept(live) || kube.IsHook(live) && (c.Rollback || !kube.RunsOnce(ref)), nil
}
