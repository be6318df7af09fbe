package review

import (
	"cmp"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/diff"
	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

// Diff is what a change does to the rendered objects.
type Diff struct {
	Changes []Change `json:"changes"`
	// Unrendered says what else the change reaches, and why it is not shown.
	Unrendered []string `json:"unrendered"`
}

// Change is what becomes of the objects of some environments, the same in each.
type Change struct {
	Environments []string       `json:"environments"`
	Objects      []ObjectChange `json:"objects"`
}

// ObjectChange is what becomes of one object.
type ObjectChange struct {
	// Action is added, removed or changed.
	Action string `json:"action"`
	// Object is KIND/NAMESPACE/NAME, or KIND/NAME.
	Object string `json:"object"`
	// Diff is a unified diff with no Secret's values.
	Diff string `json:"diff"`
}

func diffOf(now, earlier *world.World) (Diff, error) {
	pairs, unrendered := now.Compare(earlier)
	sources := diff.NewSources(nil, nil, secretsOf(now, earlier))
	var each []Change
	for _, pair := range pairs {
		o := cmp.Or(pair.After, pair.Before)
		change := ObjectChange{Action: "changed", Object: path.Join(o.Kind, o.Namespace, o.Name)}
		if pair.Before == nil {
			change.Action = "added"
		} else if pair.After == nil {
			change.Action = "removed"
		}
		var err error
		if change.Diff, err = sources.Object(change.Object, dataOf(pair.Before), dataOf(pair.After)); err != nil {
			return Diff{}, err
		}
		if len(each) == 0 || each[len(each)-1].Environments[0] != pair.Environment {
			each = append(each, Change{Environments: []string{pair.Environment}})
		}
		each[len(each)-1].Objects = append(each[len(each)-1].Objects, change)
	}
	d := Diff{Changes: []Change{}, Unrendered: append([]string{}, unrendered...)}
	for _, change := range each {
		if i := slices.IndexFunc(d.Changes, func(other Change) bool { return slices.Equal(other.Objects, change.Objects) }); i >= 0 {
			d.Changes[i].Environments = append(d.Changes[i].Environments, change.Environments...)
		} else {
			d.Changes = append(d.Changes, change)
		}
	}
	return d, nil
}

func dataOf(o *world.Object) map[string]any {
	if o == nil {
		return nil
	}
	fields, _ := o.Data().(map[string]any)
	// An item of a SecretList need not repeat its kind.
	if fields != nil {
		fields["kind"] = o.Kind
	}
	return fields
}

func secretsOf(worlds ...*world.World) (secrets []*unstructured.Unstructured) {
	for _, w := range worlds {
		for _, o := range w.OfType("Secret") {
			secrets = append(secrets, &unstructured.Unstructured{Object: dataOf(o)})
		}
	}
	return secrets
}
