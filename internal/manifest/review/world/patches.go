package world

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strconv"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// usualVersions are those of the kinds that a patch's target names most often, where it gives none.
var usualVersions = map[string]string{
	"Deployment": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "Job": "batch/v1", "CronJob": "batch/v1",
	"Pod": "v1", "Service": "v1", "ConfigMap": "v1", "Secret": "v1", "ServiceAccount": "v1", "Ingress": "networking.k8s.io/v1",
	"Role": "rbac.authorization.k8s.io/v1", "ClusterRole": "rbac.authorization.k8s.io/v1", "HelmRelease": "helm.toolkit.fluxcd.io/v2",
}

// addPatches adds the patches of a kustomization that could not be built, so that what they set is judged.
func (l *loader) addPatches(k *Kustomization, unit *Unit) {
	for _, p := range k.Patches {
		target := p.Entry.Get("target")
		for _, part := range p.layers {
			var o *Object
			switch {
			case part.pointer != nil:
				o = operationAsObject(target, part, unit)
			// With a target, the patch's own kind is a mere formality.
			case part.root.Get("$patch") == nil && cmp.Or(target.Get("kind").Text(), part.root.Get("kind").Text()) == part.root.Get("kind").Text():
				o = newObject(part.root, part.file.name, unit, part.written)
			}
			if o != nil && o.Kind != "" && o.APIVersion != "" {
				o.Patch, o.Fragment = true, true
				l.Objects = append(l.Objects, o)
			}
		}
	}
}

// operationAsObject returns an object with only what one operation of a JSON patch sets, or nil.
func operationAsObject(target Field, operation layer, unit *Unit) *Object {
	const longestList = 100
	value := Field{node: operation.root}.Value()
	for _, part := range slices.Backward(operation.pointer) {
		if index, err := strconv.Atoi(part); part == "-" || err == nil && index >= 0 && index < longestList {
			value = append(make([]any, index), value)
		} else {
			value = map[string]any{part: value}
		}
	}
	fields, ok := value.(map[string]any)
	if !ok {
		return nil
	}
	kind := target.Get("kind").Text()
	fields["kind"], fields["apiVersion"] = kind, usualVersions[kind]
	if target.Get("version").Exists() && (target.Get("group").Exists() || usualVersions[kind] == "") {
		fields["apiVersion"] = path.Join(target.Get("group").Text(), target.Get("version").Text())
	}
	data, _ := json.Marshal(fields) // What cannot be encoded does not parse either.
	parsed, err := yamldoc.Parse(data)
	if err != nil || len(parsed.Documents) == 0 {
		return nil
	}
	o := newObject(parsed.Documents[0].Root, operation.file.name, unit, setBy{operation})
	o.Name, o.sourceName = target.Get("name").Text(), target.Get("name").Text()
	return o
}

// setBy locates the fields of what an operation sets.
type setBy struct{ layer }

func (s setBy) locate(f Field) Place {
	n, _ := s.follow(f.steps())
	return s.place(cmp.Or(n, s.root))
}

// Sets reports whether a finding at the field is about something that is there. Of a
// patch, only the values count: its name and its directives are no part of an object.
func (f Field) Sets() bool {
	if f.Object == nil || !f.Object.Patch {
		return true
	}
	steps := f.steps()
	if !f.Exists() || len(steps) < 2 || steps[0].key == "metadata" && steps[1].key == "name" || steps[1].key == "selector" {
		return false
	}
	return !slices.ContainsFunc(steps, func(s step) bool { return s.key != "" && s.key[0] == '$' })
}
