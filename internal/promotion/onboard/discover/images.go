package discover

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/checkout"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/engine"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/stage"
)

// use is an image that a deployment runs. Values may give a tag and no repository.
type use struct {
	image.Ref
	// at is the path of the tag, or of the whole reference, in a chart's values, if that is known.
	at    string
	whole bool
	// renamed marks a name that an overlay replaces, and that a Bundle may still use.
	renamed bool
	// first marks the image of a workload's first container.
	first bool
}

func (d *deployment) runs(repository string) bool {
	return slices.ContainsFunc(d.uses, func(u use) bool { return sameImage(u.Repository, repository) })
}

// workloadsIn returns the objects that run an image, except the engines' own.
func workloadsIn(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	return keep(objects, func(o *unstructured.Unstructured) bool {
		group := o.GroupVersionKind().Group
		engines := strings.HasSuffix(group, "fluxcd.io") || group == "argoproj.io" && strings.HasPrefix(o.GetKind(), "A") ||
			slices.Contains([]string{"flux", "argocd"}, o.GetLabels()["app.kubernetes.io/part-of"])
		return !engines && o.Object["spec"] != nil && len(usesIn(o)) > 0
	})
}

func usesIn(object *unstructured.Unstructured) (uses []use) {
	for _, found := range image.Uses(object.Object) {
		if found.Container || namesImage(found.Field) || strings.HasSuffix(found.Field, ".image.repository") {
			first := found.Container && !slices.ContainsFunc(uses, func(u use) bool { return u.first })
			uses = append(uses, use{Ref: found.Ref, first: first})
		}
	}
	return uses
}

func namesImage(key string) bool { return strings.HasSuffix(strings.ToLower(key), "image") }

// withEntries adds what an overlay's kustomizations say about images.
func withEntries(uses []use, overlay *checkout.Overlay, rendered bool) []use {
	for _, chart := range overlay.Charts {
		uses = append(uses, pinsIn(chart.ValuesInline, nil)...)
	}
	for _, entry := range overlay.Images {
		if !rendered {
			uses = keep(uses, func(u use) bool { return u.Repository != entry.Name })
			uses = append(uses, use{Ref: image.Ref{Repository: cmp.Or(entry.NewName, entry.Name), Tag: entry.NewTag, Digest: entry.Digest}})
		}
		if i := slices.IndexFunc(uses, func(u use) bool { return u.Repository == entry.NewName }); i >= 0 && entry.NewName != entry.Name {
			uses = append(uses, use{Ref: image.Ref{Repository: entry.Name, Tag: uses[i].Tag}, renamed: true, first: uses[i].first})
		}
	}
	return uses
}

func (s *survey) usesOf(release *engine.Release) []use {
	if release.Chart.Dir == "" {
		return pinsIn(release.Values, nil)
	}
	pins := pinsIn(gitops.Merge(s.Values(path.Join(release.Chart.Dir, "values.yaml")), release.Values), nil)
	if slices.ContainsFunc(pins, func(u use) bool { return u.Repository != "" }) {
		return pins
	}
	// The templates may name the image, or take it from keys of their own.
	objects, _ := render.Helm(s.FS, render.Chart{Dir: release.Chart.Dir, ValuesFiles: release.Files}) // The values must do if it fails.
	for _, ref := range render.Images(objects...) {
		// Inline values are not rendered, so the tag may be that of an earlier layer.
		gives := func(u use) bool {
			return u.Repository == "" && (u.Tag == ref.Tag || slices.ContainsFunc(release.Layers, func(layer engine.Layer) bool {
				return slices.Contains(pinsIn(layer.Values, nil), use{Ref: image.Ref{Tag: ref.Tag}, at: u.at})
			}))
		}
		if i := slices.IndexFunc(pins, gives); i >= 0 {
			pins[i].Repository = ref.Repository
		} else {
			pins = append(pins, use{Ref: ref})
		}
	}
	return pins
}

// pinsIn returns the places in a chart's values that decide an image's version, or would if they were set.
func pinsIn(value any, at yamldoc.Path) (pins []use) {
	var key string
	if len(at) > 0 {
		key, _ = at[len(at)-1].(string)
	}
	switch value := value.(type) {
	case string:
		if ref := image.Split(value); namesImage(key) && ref.Tag+ref.Digest != "" && !strings.ContainsAny(value, " \n") && !strings.Contains(value, "://") {
			pins = append(pins, use{Ref: ref, at: at.String(), whole: true})
		}
	case []any:
		for i, item := range value {
			pins = append(pins, pinsIn(item, at.Join(i))...)
		}
	case map[string]any:
		if pin, found := pinInParts(value, key, at); found {
			pins = append(pins, pin)
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			pins = append(pins, pinsIn(value[name], at.Join(name))...)
		}
	}
	return pins
}

// pinInParts reads a mapping that has an image's repository and its tag under keys of their own.
func pinInParts(fields map[string]any, key string, at yamldoc.Path) (pin use, found bool) {
	tagKey, has := "tag", false
	for _, name := range []string{"version", "imageVersion", "imageTag", "tag"} {
		if _, set := fields[name]; set && (name != "version" || namesImage(key)) {
			tagKey, has = name, true
		}
	}
	if !has && !namesImage(key) {
		return use{}, false
	}
	pin.at = at.Join(tagKey).String()
	if pin.Tag = gitops.As[string](fields[tagKey]); pin.Tag == "" {
		pin.Tag = gitops.As[json.Number](fields[tagKey]).String()
	}
	// The search for references needs a tag, which a chart may leave to its appVersion.
	probe := map[string]any{"tag": "0"}
	for name, value := range fields {
		if text, ok := value.(string); ok && name != "tag" {
			probe[name] = text
		}
	}
	for _, u := range image.Uses(map[string]any{key: probe}) {
		if u.Tag == "0" {
			pin.Repository = u.Repository
		}
	}
	return pin, pin.Repository != "" || has && (namesImage(key) || tagKey != "tag")
}

// related reports whether an object is named after an image, or the reverse.
func related(repository, name string) bool {
	last, rest := stage.Label(path.Base(repository)), stage.Label(stage.Rest(stage.Words(name))...)
	return last != "" && rest != "" && (strings.Contains(stage.Label(name), last) || strings.Contains(last, rest))
}

func (d *deployment) namedAfter(repository string) bool {
	return related(repository, d.name) || d.release != nil && related(repository, d.release.Chart.Name) ||
		slices.ContainsFunc(d.objects, func(o *unstructured.Unstructured) bool { return related(repository, o.GetName()) })
}

// isDependency reports whether a use in a release's values is likely of something that
// comes with the application, as redis.image is: it has a section under its own name,
// and no environment has its own version of it.
func (d *deployment) isDependency(u use, r readers) bool {
	section := stage.Words(u.at)
	if d.release == nil || d.namedAfter(u.Repository) || len(section) < 2 || !related(u.Repository, section[0]) {
		return false
	}
	return !slices.ContainsFunc(d.release.Layers, func(layer engine.Layer) bool { return sets(layer, u.at) && r.alone(d, layer) })
}

// likeliestImage returns the repository that most deployments use, by its last name, since
// they may have it from several registries. A sidecar is used as often as its application,
// so further signs settle a tie. The rivals are those that only weak signs, such as the order of containers, put behind it.
func likeliestImage(deployments []*deployment, eligible func(*deployment, use) bool) (likeliest string, rivals []string) {
	users := func(fits func(*deployment, use) bool) []*deployment {
		return keep(deployments, func(d *deployment) bool {
			return slices.ContainsFunc(d.uses, func(u use) bool { return fits(d, u) && eligible(d, u) })
		})
	}
	var all []use
	for _, d := range deployments {
		all = append(all, keep(d.uses, func(u use) bool { return eligible(d, u) })...)
	}
	const strong = 4
	var best []int
	scores := map[string][]int{}
	for _, repository := range slices.Sorted(slices.Values(distinct(all, func(u use) string { return u.Repository }))) {
		is := func(u use) bool { return u.Repository == repository }
		alike := func(u use) bool { return path.Base(u.Repository) == path.Base(repository) }
		exact := users(func(_ *deployment, u use) bool { return is(u) })
		score := []int{
			len(users(func(_ *deployment, u use) bool { return alike(u) })),
			min(2, len(distinct(keep(all, alike), func(u use) string { return ":" + u.Tag + u.Digest }))),
			len(users(func(_ *deployment, u use) bool { return alike(u) && (u.at == defaultTagPath || u.at == ".image") })),
			len(users(func(d *deployment, u use) bool { return alike(u) && d.namedAfter(repository) })),
			len(users(func(_ *deployment, u use) bool { return alike(u) && u.first })),
			len(exact),
			len(users(func(_ *deployment, u use) bool { return is(u) && !u.renamed })),
			len(keep(all, is)),
			len(keep(exact, func(d *deployment) bool { return d.place.Stage() == stage.Production })),
		}
		if scores[repository] = score; slices.Compare(score, best) > 0 {
			likeliest, best = repository, score
		}
	}
	return likeliest, distinct(keep(all, func(u use) bool {
		return u.Repository != "" && !u.renamed && path.Base(u.Repository) != path.Base(likeliest) && slices.Equal(scores[u.Repository][:strong], best[:strong])
	}), func(u use) string { return u.Repository })
}

// mainImage returns the likeliest of all that some deployments use.
func mainImage(deployments []*deployment) string {
	repository, _ := likeliestImage(deployments, func(*deployment, use) bool { return true })
	return repository
}

func (a *App) chooseImage(wanted string, r readers) {
	likeliest, rivals := likeliestImage(a.deployments, func(d *deployment, u use) bool {
		// A tag of the chart's own image outweighs any other, though it does not tell the repository.
		own := slices.ContainsFunc(d.uses, func(u use) bool { return u.at == defaultTagPath && u.Repository == "" })
		return !own && !d.isDependency(u, r)
	})
	if a.Image = cmp.Or(wanted, likeliest); wanted == "" && len(rivals) > 0 {
		a.note("%s is a guess at the application's image; to promote %s instead, give --image", a.Image, Some(rivals))
	}
}

// pins returns the uses that a release of an image would change.
func (d *deployment) pins(repository string) []use {
	if pins := keep(d.uses, func(u use) bool { return sameImage(u.Repository, repository) }); len(pins) > 0 {
		return pins
	}
	if pins := keep(d.uses, func(u use) bool { return u.Repository != "" && path.Base(u.Repository) == path.Base(repository) }); len(pins) > 0 {
		return pins
	}
	unnamed := narrow(keep(d.uses, func(u use) bool { return u.Repository == "" }), func(u use) bool { return u.at == defaultTagPath })
	return unnamed[:min(1, len(unnamed))]
}
