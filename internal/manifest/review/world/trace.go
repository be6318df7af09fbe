package world

import (
	"slices"

	"github.com/sluice-cd/sluice/internal/manifest/render"
)

// Kustomize takes twice as long where it has to say which file each object began in.
// As long as objects keep their names, the files say so themselves.

// keepsNames reports whether all objects of a build are written in its files, under their final names.
func keepsNames(tree []*Kustomization) bool {
	return !slices.ContainsFunc(tree, func(k *Kustomization) bool {
		generators := slices.Concat(k.Get("configMapGenerator").Items(), k.Get("secretGenerator").Items())
		return k.remote() || slices.ContainsFunc(generators, func(f Field) bool { return f.Get("behavior").Exists() }) ||
			slices.ContainsFunc([]string{"namePrefix", "nameSuffix", "helmCharts", "generators", "transformers", "buildMetadata"}, func(key string) bool { return k.Get(key).Exists() })
	})
}

// trace gives each output its source, and reports whether every one has just one.
func (l *loader) trace(tree []*Kustomization, outputs []render.Output) bool {
	type identity struct{ kind, name string }
	sources := map[identity][]string{}
	for _, k := range tree {
		names := k.resources
		if k.Dir != "" {
			names = append(slices.Clip(names), k.File)
		}
		for _, name := range names {
			objects, _ := l.capture(func() { l.Objects = append(l.Objects, l.origins(name)...) })
			for _, o := range objects {
				for _, id := range []identity{{o.Kind, o.Name}, {kind: o.Kind}} {
					if !slices.Contains(sources[id], name) {
						sources[id] = append(sources[id], name)
					}
				}
			}
		}
	}
	for i, output := range outputs {
		printed, err := l.parse(output.Data)
		if err != nil {
			return false
		}
		o := newObject(printed.Documents[0].Root, "", nil, nil)
		found := sources[identity{o.Kind, o.Name}]
		if hash := len(o.Name) - len("-0123456789"); found == nil && hash > 0 && (o.Kind == "ConfigMap" || o.Kind == "Secret") {
			found = sources[identity{o.Kind, o.Name[:hash]}]
		}
		// The field namespace renames a Namespace.
		if found == nil {
			found = sources[identity{kind: o.Kind}]
		}
		if len(found) != 1 {
			return false
		}
		outputs[i].Source = found[0]
	}
	return true
}
