package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/internal/manifest/render"
)

type argoHelm struct {
	ReleaseName, Namespace, KubeVersion string
	APIVersions                         []string `json:"apiVersions"`
	SkipSchemaValidation                bool

	ValueFiles              []string
	IgnoreMissingValueFiles bool
	Values                  string
	ValuesObject            map[string]any
	Parameters              []argoParameter
	FileParameters          []struct{ Name, Path string }
}

type argoParameter struct {
	Name, Value string
	ForceString bool
}

// configure merges as Argo CD has Helm do: valueFiles, then valuesObject or else
// values, then parameters. It goes on past an error, and returns the first.
func (a *application) configure(ctx context.Context, w *Workspace, at location) (_ render.Chart, first error) {
	if at.dir != "" {
		first = a.override(ctx, w, at)
	}
	note := func(field string, err error) {
		if err != nil && (first == nil || isLimit(first) && !isLimit(err)) {
			first = fmt.Errorf("%s.helm.%s: %w", a.field, field, err)
		}
	}
	helm := ptr.Deref(a.source.Helm, argoHelm{})
	values := map[string]any{}
	for i, written := range helm.ValueFiles {
		top, name, err := a.fileOf(ctx, w, at, written)
		if err == nil && name != "" {
			values, err = w.mergeFile(ctx, values, top, name)
			w.noteValues(i, name, err, helm.IgnoreMissingValueFiles)
		}
		if !helm.IgnoreMissingValueFiles || !errors.Is(err, fs.ErrNotExist) {
			note(fmt.Sprintf("valueFiles[%d]", i), err)
		}
	}
	if helm.ValuesObject != nil {
		values = loader.MergeMaps(values, helm.ValuesObject)
	} else {
		var err error
		values, err = mergeText(values, helm.Values)
		note("values", err)
	}
	// Helm applies every --set before any --set-string.
	for _, asString := range []bool{false, true} {
		for i, parameter := range helm.Parameters {
			if parameter.ForceString == asString {
				var unknown error
				parameter.Value, unknown = a.expand(parameter.Value)
				note(fmt.Sprintf("parameters[%d]", i), cmp.Or(unknown, parameter.set(values)))
			}
		}
	}
	for i, parameter := range helm.FileParameters {
		top, name, err := a.fileOf(ctx, w, at, parameter.Path)
		var data []byte
		if err == nil && name != "" {
			if data, err = w.readIn(ctx, top, name); err == nil {
				err = setVerbatim(values, parameter.Name, string(data))
			}
		}
		note(fmt.Sprintf("fileParameters[%d]", i), err)
	}

	chart := render.Chart{
		Values:       values,
		Release:      cmp.Or(helm.ReleaseName, a.object.GetName()),
		Namespace:    cmp.Or(helm.Namespace, a.specText("destination", "namespace")),
		Capabilities: render.Capabilities{KubeVersion: helm.KubeVersion},
		SkipSchema:   helm.SkipSchemaValidation,
	}
	if len(helm.APIVersions) > 0 {
		chart.APIVersions = slices.Concat([]string(common.DefaultVersionSet), helm.APIVersions)
	}
	return chart, first
}

func (a *application) specText(path ...string) string {
	text, _, _ := unstructured.NestedString(a.object.Object, append([]string{"spec"}, path...)...)
	return text
}

// expand fills in the variables of Argo CD's build environment. If the Application does
// not decide one of them, the text stays as it is written and the error is a limit.
func (a *application) expand(text string) (_ string, err error) {
	known := map[string]string{
		"$":                                 "$",
		"ARGOCD_APP_NAMESPACE":              a.specText("destination", "namespace"),
		"ARGOCD_APP_PROJECT_NAME":           cmp.Or(a.specText("project"), "default"),
		"ARGOCD_APP_SOURCE_PATH":            a.source.Path,
		"ARGOCD_APP_SOURCE_REPO_URL":        a.source.RepoURL,
		"ARGOCD_APP_SOURCE_TARGET_REVISION": a.source.TargetRevision,
	}
	// Outside Argo CD's own namespace, it is NAMESPACE_NAME. No file says which namespace that is.
	if namespace := a.object.GetNamespace(); namespace == "" || namespace == "argocd" {
		known["ARGOCD_APP_NAME"] = a.object.GetName()
	}
	expanded := os.Expand(text, func(name string) string {
		value, ok := known[name]
		if !ok && err == nil {
			err = limit(fmt.Sprintf("$%.100s is not known from the Application", name))
		}
		return value
	})
	if err != nil {
		return text, err
	}
	return expanded, nil
}

func (p argoParameter) set(values map[string]any) error {
	value := p.Value
	// Outside a list in braces, a comma is part of the value.
	if !strings.HasPrefix(value, "{") || !strings.HasSuffix(value, "}") {
		value = strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(value)
	}
	if p.ForceString {
		return strvals.ParseIntoString(p.Name+"="+value, values)
	}
	return strvals.ParseInto(p.Name+"="+value, values)
}
