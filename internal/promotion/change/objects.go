package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/diff"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// These keep a status small. Gates cannot read a list that has been cut.
const (
	maxObjects    = 500
	maxFields     = 100
	maxFieldBytes = 48 << 10
)

// compareObjects renders an environment with a draft and without it.
func (c *Change) compareObjects(ctx context.Context, draft *git.Draft) (*v1alpha1.RenderedChange, error) {
	changes, err := c.changedObjects(ctx, draft)
	if err == nil && c.asked.Applied != nil {
		changes, err = c.withInventory(ctx, draft, changes)
	}
	if isTrouble(ctx, err) {
		return nil, err
	} else if err != nil {
		return &v1alpha1.RenderedChange{Unknown: unknown(err)}, nil
	}
	rendered := &v1alpha1.RenderedChange{OnlyImages: onlyImages(changes)}
	for _, change := range changes {
		object := change.Object()
		o := v1alpha1.ObjectChange{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName(), Action: v1alpha1.ObjectUpdate}
		if change.Before == nil {
			o.Action = v1alpha1.ObjectCreate
		} else if change.After == nil {
			o.Action = v1alpha1.ObjectDelete
		}
		for _, field := range change.Fields {
			o.Fields = append(o.Fields, field.Path)
		}
		rendered.Objects = append(rendered.Objects, o)
	}
	bound(rendered)
	return rendered, nil
}

// bound puts first what people most need to see, and counts what it leaves out.
func bound(rendered *v1alpha1.RenderedChange) {
	order := []v1alpha1.ObjectAction{v1alpha1.ObjectDelete, v1alpha1.ObjectCreate, v1alpha1.ObjectUpdate}
	slices.SortStableFunc(rendered.Objects, func(a, b v1alpha1.ObjectChange) int {
		return cmp.Compare(slices.Index(order, a.Action), slices.Index(order, b.Action))
	})
	if over := len(rendered.Objects) - maxObjects; over > 0 {
		rendered.Objects, rendered.More = rendered.Objects[:maxObjects], int32(over)
	}
	room := maxFieldBytes
	for i := range rendered.Objects {
		o, kept := &rendered.Objects[i], 0
		for ; kept < min(len(o.Fields), maxFields) && len(o.Fields[kept]) <= room; kept++ {
			room -= len(o.Fields[kept])
		}
		o.Fields, o.More = o.Fields[:kept], int32(len(o.Fields)-kept)
	}
}

func (c *Change) changedObjects(ctx context.Context, draft *git.Draft) ([]diff.Change, error) {
	v, generated, err := c.layout.delivered(c.asked.Output)
	if err != nil {
		return nil, err
	}
	after, err := v.everyObject(ctx, draft)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be rendered: %w", v.env.Dir(), err)
	}
	was, live := v, draft.Base()
	if applied := c.asked.Applied; applied != nil {
		if applied.From == nil {
			return diff.Changes(nil, after.objects), nil
		}
		if live, err = c.repo.At(ctx, live.Branch, applied.From.Commit); git.KindOf(err) == git.CommitNotFound {
			return nil, fmt.Errorf("the branch has lost commit %s, which was applied last", convention.Short(applied.From.Commit))
		} else if err != nil {
			return nil, err
		}
		if was, _, err = c.asApplied(applied.From).layout.delivered(c.asked.Output); err != nil {
			return nil, err
		}
	}
	// Before its first release, a folder of rendered files is not there.
	if entries, err := fs.ReadDir(live, v.env.Dir()); generated && len(entries) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return diff.Changes(nil, after.objects), nil
	}
	before, err := was.everyObject(ctx, live.Draft())
	if err != nil {
		return nil, fmt.Errorf("%s cannot be rendered as it is before the change: %w", v.env.Dir(), err)
	}
	changes := diff.Changes(before.objects, after.objects)
	if err := checkFollowed(before, after, changes, v.env.Dir(), draft.Changed()); err != nil {
		return nil, err
	}
	if !after.charts || onlyImages(changes) {
		return changes, nil
	}

	beforeAgain, errBefore := was.everyObject(ctx, live.Draft())
	afterAgain, errAfter := v.everyObject(ctx, draft)
	return withoutNoise(changes, diff.Changes(before.objects, beforeAgain.objects), diff.Changes(after.objects, afterAgain.objects)), cmp.Or(errBefore, errAfter)
}

// withoutNoise leaves out the fields that differ in every rendering, both before the change
// and after it, as a chart's random password does.
func withoutNoise(changes, noiseBefore, noiseAfter []diff.Change) (kept []diff.Change) {
	noisy := func(noise []diff.Change, object *unstructured.Unstructured, field diff.Field) bool {
		return slices.ContainsFunc(noise, func(c diff.Change) bool {
			return c.Before == object && slices.ContainsFunc(c.Fields, func(f diff.Field) bool { return f.Path == field.Path })
		})
	}
	for _, c := range changes {
		c.Fields = slices.DeleteFunc(c.Fields, func(f diff.Field) bool { return noisy(noiseBefore, c.Before, f) && noisy(noiseAfter, c.After, f) })
		if len(c.Fields) > 0 || c.Before == nil || c.After == nil {
			kept = append(kept, c)
		}
	}
	return kept
}

// chartValues matches where a HelmRelease and an Application keep their chart's values.
var chartValues = regexp.MustCompile(`^spec\.(values|(source|sources\[[^]]*\])\.helm\.(values|valuesObject|parameters))($|[.\[])`)

// onlyImages judges a chart's values by what they render to, which is among the changes.
func onlyImages(changes []diff.Change) bool {
	changes = slices.Clone(changes)
	for i, c := range changes {
		kind := c.Object().GroupVersionKind().GroupKind().String()
		if kind == "HelmRelease.helm.toolkit.fluxcd.io" || kind == "Application.argoproj.io" {
			changes[i].Fields = slices.DeleteFunc(slices.Clone(c.Fields), func(f diff.Field) bool { return chartValues.MatchString(f.Path) })
		}
	}
	return diff.OnlyImages(changes)
}

// deployment is all that an environment's files put in a cluster.
type deployment struct {
	objects Rendering
	// charts says that some come from a chart.
	charts bool
	// read are the files that were rendered, and unfollowed the objects that deploy others.
	read, unfollowed []string
}

// everyObject returns what the files render to, with what the charts among that install. It
// fails unless all of it can be rendered.
func (v view) everyObject(ctx context.Context, files *git.Draft) (deployment, error) {
	r, err := v.renderAll(ctx, files)
	if err != nil {
		return deployment{}, err
	} else if len(r.Unrendered) > 0 {
		return deployment{}, errors.New(strings.Join(r.Unrendered, "; "))
	}
	var namespace string
	if v.Plan.Environment.Apply != nil {
		namespace = v.Site.Namespace()
	}
	objects := inNamespace(r.objects, namespace)
	for _, c := range r.charts {
		if c.Object == nil {
			objects = append(objects, inNamespace(c.Objects, namespace)...)
		} else {
			objects = append(objects, inNamespace(c.Objects, c.Chart.Namespace)...)
		}
	}
	return deployment{objects: objects, charts: len(r.charts) > 0, read: r.rendered(), unfollowed: r.unfollowed()}, nil
}

// clusterWide matches the usual kinds that have no namespace.
var clusterWide = regexp.MustCompile(`^(Cluster\w+|\w+Class|\w+WebhookConfiguration|\w+AdmissionPolicy(Binding)?|Namespace|Node|PersistentVolume|CustomResourceDefinition|APIService|CSIDriver)$`)

// inNamespace gives a namespace to the objects that will get it in the cluster.
func inNamespace(objects Rendering, namespace string) Rendering {
	objects = slices.Clone(objects)
	for i, object := range objects {
		if namespace != "" && object.GetNamespace() == "" && !clusterWide.MatchString(object.GetKind()) {
			objects[i] = object.DeepCopy()
			objects[i].SetNamespace(namespace)
		}
	}
	return objects
}

// renderedView reads a folder of rendered files.
func (e *Environment) renderedView(dir string) view {
	rendered := *e
	rendered.renderings = &renderings{}
	rendered.env = &v1alpha1.Environment{Name: e.env.Name, Path: v1alpha1.RepositoryPath(path.Clean(dir))}
	return view{&rendered, v1alpha1.UpdateYAML}
}
