package gitops

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/manifest/render"
)

// parameters are what a generator gives the template for one Application.
type parameters = map[string]any

type generator struct {
	List *struct {
		Elements     []parameters
		ElementsYaml string
	}
	Git *struct {
		RepoURL            string
		Directories, Files []pathRule
		PathParamPrefix    string
		Values             parameters
	}
	Clusters *struct {
		Selector struct{ MatchLabels map[string]any }
		Values   parameters
	}
	Matrix *struct{ Generators []any }
	Merge  *struct {
		Generators []any
		MergeKeys  []string
	}
	Selector *metav1.LabelSelector
}

type pathRule struct {
	Path    string
	Exclude bool
}

// maxApplications bounds what one generator gives, since matrices multiply.
const maxApplications = 2000

// Generators run those of an ApplicationSet's generators that need no cluster and no forge.
type Generators struct {
	// FS is the repository at hand.
	FS fs.FS
	// Unknown stands for what only a cluster can fill in.
	Unknown string
	// Reads reports whether an address is that of FS. If it is nil, all are.
	Reads func(url string) bool
}

// expansion is the making of one ApplicationSet's Applications.
type expansion struct {
	Generators
	goTemplate bool
	incomplete bool
}

// Expand returns the Applications that an ApplicationSet makes, and the indexes of the
// generators that could give more.
func (g Generators) Expand(set *unstructured.Unstructured) (applications []*unstructured.Unstructured, incomplete []int) {
	spec := As[struct {
		GoTemplate    bool
		Generators    []map[string]any
		Template      map[string]any
		TemplatePatch string
	}](set.Object["spec"])
	for i, written := range spec.Generators {
		e, template := &expansion{Generators: g, goTemplate: spec.GoTemplate}, spec.Template
		for _, fields := range written {
			template = Merge(template, withoutBlanks(As[struct{ Template map[string]any }](fields).Template))
		}
		for _, given := range e.generate(written) {
			var patch map[string]any
			if spec.TemplatePatch != "" && yaml.Unmarshal([]byte(e.execute(spec.TemplatePatch, given)), &patch) != nil {
				e.incomplete = true
				continue
			}
			application := &unstructured.Unstructured{Object: Merge(As[map[string]any](e.fill(template, given)), patch)}
			application.SetAPIVersion(set.GetAPIVersion())
			application.SetKind("Application")
			application.SetNamespace(set.GetNamespace())
			applications = append(applications, application)
		}
		if e.incomplete {
			incomplete = append(incomplete, i)
		}
	}
	return applications, incomplete
}

// withoutBlanks drops the empty fields that a generator's own template must have, and that override nothing.
func withoutBlanks(fields map[string]any) map[string]any {
	kept := map[string]any{}
	for key, value := range fields {
		if inner, ok := value.(map[string]any); ok {
			kept[key] = withoutBlanks(inner)
		} else if value != nil && value != "" {
			kept[key] = value
		}
	}
	return kept
}

// generate returns what a generator gives and its selector keeps.
func (e *expansion) generate(written any) []parameters {
	g := As[generator](written)
	all := e.run(g)
	if len(all) > maxApplications {
		all, e.incomplete = all[:maxApplications], true
	}
	selector, err := metav1.LabelSelectorAsSelector(g.Selector)
	if g.Selector == nil || err != nil {
		return all
	}
	requirements, _ := selector.Requirements()
	return slices.DeleteFunc(all, func(given parameters) bool {
		set := labels.Set{}
		for _, r := range requirements {
			if value := lookUp(given, r.Key()); value != "" {
				set[r.Key()] = value
			}
		}
		return !selector.Matches(set)
	})
}

func (e *expansion) run(g generator) (all []parameters) {
	switch {
	case g.List != nil:
		e.incomplete = yaml.Unmarshal([]byte(g.List.ElementsYaml), &all) != nil || e.incomplete
		return append(g.List.Elements, all...)
	case g.Clusters != nil:
		cluster := parameters{"name": e.Unknown, "nameNormalized": e.Unknown, "server": e.Unknown, "metadata": parameters{"labels": Merge(g.Clusters.Selector.MatchLabels)}}
		return []parameters{Merge(cluster, parameters{"values": e.fill(g.Clusters.Values, cluster)})}
	case g.Git != nil && (e.Reads == nil || e.Reads(g.Git.RepoURL)):
		for _, found := range slices.Concat(e.directories(g.Git.Directories, g.Git.PathParamPrefix), e.files(g.Git.Files, g.Git.PathParamPrefix)) {
			all = append(all, Merge(found, parameters{"values": e.fill(g.Git.Values, found)}))
		}
	case g.Matrix != nil && len(g.Matrix.Generators) == 2:
		for _, first := range e.generate(g.Matrix.Generators[0]) {
			for _, second := range e.generate(e.fillPaths(g.Matrix.Generators[1], first)) {
				all = append(all, Merge(second, first))
			}
			if len(all) > maxApplications {
				break
			}
		}
	case g.Merge != nil && len(g.Merge.Generators) > 0:
		all = e.generate(g.Merge.Generators[0])
		for _, later := range g.Merge.Generators[1:] {
			for _, over := range e.generate(later) {
				for i, base := range all {
					if !slices.ContainsFunc(g.Merge.MergeKeys, func(key string) bool { return lookUp(base, key) != lookUp(over, key) }) {
						all[i] = Merge(base, over)
					}
				}
			}
		}
	default:
		e.incomplete = true
	}
	return all
}

// fillPaths fills in a generator that may use an earlier one's parameters. Its values
// are left for its own.
func (e *expansion) fillPaths(written any, given parameters) any {
	filled := As[map[string]map[string]any](written)
	for _, fields := range filled {
		for key, value := range fields {
			if key != "values" {
				fields[key] = e.fill(value, given)
			}
		}
	}
	return filled
}

// matching returns the folders, or the files, that some rule includes and none excludes.
func (e *expansion) matching(rules []pathRule, folders bool) (names []string) {
	for _, rule := range rules {
		matches, _ := doublestar.Glob(e.FS, FromRoot(rule.Path), doublestar.WithNoFollow()) // A bad pattern matches nothing.
		for _, name := range matches {
			excluded := slices.ContainsFunc(rules, func(other pathRule) bool {
				return other.Exclude && doublestar.MatchUnvalidated(FromRoot(other.Path), name)
			})
			if info, err := fs.Stat(e.FS, name); err == nil && info.IsDir() == folders && !excluded && !strings.HasPrefix(name, ".") {
				names = append(names, name)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (e *expansion) directories(rules []pathRule, prefix string) (all []parameters) {
	for _, dir := range e.matching(rules, true) {
		all = append(all, e.pathParameters(dir, "", prefix))
	}
	return all
}

func (e *expansion) files(rules []pathRule, prefix string) (all []parameters) {
	for _, file := range e.matching(rules, false) {
		var content any
		if data, err := render.ReadText(e.FS, file); err != nil || yaml.Unmarshal(data, &content) != nil {
			e.incomplete = true
			continue
		}
		items, isList := content.([]any)
		if !isList {
			items = []any{content}
		}
		for _, item := range items {
			all = append(all, Merge(As[parameters](item), e.pathParameters(path.Dir(file), path.Base(file), prefix)))
		}
	}
	return all
}

func (e *expansion) pathParameters(dir, file, prefix string) parameters {
	segments := strings.Split(dir, "/")
	fields := parameters{"basename": path.Base(dir), "basenameNormalized": normalize(path.Base(dir)), "filename": file, "filenameNormalized": normalize(file)}
	given := parameters{}
	if e.goTemplate {
		fields["path"], fields["segments"], given["path"] = dir, segments, fields
	} else {
		given["path"] = dir
		for key, value := range fields {
			given["path."+key] = value
		}
		for i, segment := range segments {
			given[fmt.Sprintf("path[%d]", i)] = segment
		}
	}
	if prefix != "" {
		return parameters{prefix: given}
	}
	return given
}
