package world

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// variables are those of a Kustomization's postBuild.
type variables struct {
	values map[string]string
	// open is set where there may be more, in a Secret or in a ConfigMap that was not found.
	open bool
	// changed is set where some come from an object that the change reaches.
	changed bool
}

func (l *loader) variablesOf(j job) variables {
	build := j.object.Get("spec", "postBuild")
	v := variables{values: map[string]string{}}
	for _, ref := range build.Get("substituteFrom").Items() {
		var holder *Object
		if k := j.link(ref, ""); k.kind == "ConfigMap" {
			holder = l.needConfigMap(k, ref)
		}
		if holder == nil {
			v.open = true
			continue
		}
		maps.Copy(v.values, holder.Get("data").Map())
		v.changed = v.changed || !holder.aside
	}
	maps.Copy(v.values, build.Get("substitute").Map())
	return v
}

// substitute fills variables into objects, in place. One that is not known stays as it is written.
func (l *loader) substitute(objects []*Object, v variables) {
	if len(v.values) == 0 {
		return
	}
	const switchedOff = "kustomize.toolkit.fluxcd.io/substitute"
	for _, o := range objects {
		if o.Type == definitionKind || len(uses(o, "${")) == 0 ||
			o.Get("metadata", "annotations", switchedOff).Text() == "disabled" || o.Get("metadata", "labels", switchedOff).Text() == "disabled" {
			continue
		}
		var unset []string
		filled, err := fillIn(o, v.values, func(name string, defaulted bool) string {
			if v.open {
				return "${" + name + "}"
			} else if defaulted {
				return ""
			}
			unset = append(unset, name)
			return "${" + name + "}"
		})
		if err != nil {
			l.Faults = append(l.Faults, Fault{Kind: BadSubstitution, Field: culprit(o), Message: "Flux cannot fill in its variables"})
			continue
		}
		slices.Sort(unset)
		before := *o
		for _, name := range slices.Compact(unset) {
			for _, f := range uses(&before, "${"+name) {
				l.Faults = append(l.Faults, Fault{Kind: BadSubstitution, Field: f, Name: name, Message: name + " is not set, so Flux leaves it empty", Doubtful: true})
				break
			}
		}
		o.become(filled, &before)
	}
}

func fillIn(o *Object, values map[string]string, unknown func(string, bool) string) (*yamldoc.Node, error) {
	// Flux works on the YAML that it prints itself, where quotes stand only if they are needed.
	data, err := yaml.Marshal(o.Data())
	if err != nil {
		return nil, err
	}
	text, err := gitops.Substitute(string(data), values, unknown)
	if err != nil {
		return nil, err
	}
	parsed, err := yamldoc.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	return parsed.Documents[0].Root, nil
}

// uses returns the scalars that hold a text.
func uses(o *Object, text string) (found []Field) {
	for f := range o.Get().Scalars {
		if strings.Contains(f.Text(), text) {
			found = append(found, f)
		}
	}
	return found
}

// culprit returns the first value that is no valid use of variables, or else the first with any.
func culprit(o *Object) Field {
	all := uses(o, "${")
	return all[max(0, slices.IndexFunc(all, func(f Field) bool {
		_, err := gitops.Substitute(f.Text(), nil, func(string, bool) string { return "" })
		return err != nil
	}))]
}

// become gives an object other content, whose fields were made from those of an earlier state.
func (o *Object) become(root *yamldoc.Node, before *Object) {
	made := newObject(root, o.File, o.Unit, derived{before.Get()})
	o.root, o.piece, o.locator, o.Namespace, o.Name = made.root, nil, made.locator, made.Namespace, made.Name
	o.setType(made.APIVersion, made.Kind)
	if Deferred(o.sourceName) {
		o.sourceName = o.Name
	}
	if o.source == nil {
		o.source = before
	}
}
