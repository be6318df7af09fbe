package fetch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// unreadValue stands for the one value that a Secret gives at a targetPath.
const unreadValue = "value-of-a-secret"

type valuesReference struct {
	Kind, Name, ValuesKey, TargetPath string
	Optional, Literal                 bool
}

// values merges as Flux does: valuesFrom in its order, and then spec.values. With an
// error, it gives spec.values and what else it could.
func (h *helmRelease) values() (map[string]any, error) {
	inline := runtime.DeepCopyJSON(h.spec.Values)
	var values map[string]any
	var first error
	for i, ref := range h.spec.ValuesFrom {
		text, found, err := h.textOf(ref)
		switch {
		case !found:
		case ref.TargetPath == "":
			values, err = mergeText(values, text)
		default:
			// The result shares each map that only inline has. A path into such a map changes
			// inline too, and only so outlasts the last merge. Flux's result depends on the same.
			values = loader.MergeMaps(values, inline)
			err = ref.set(values, text)
		}
		if err != nil && first == nil {
			first = fmt.Errorf("spec.valuesFrom[%d]: %w", i, err)
		}
	}
	return loader.MergeMaps(values, inline), first
}

func (h *helmRelease) textOf(ref valuesReference) (text string, found bool, err error) {
	key := cmp.Or(ref.ValuesKey, "values.yaml")
	var holders []*unstructured.Unstructured
	if ref.Kind == "ConfigMap" {
		holders = reference{Kind: ref.Kind, Name: ref.Name, Namespace: h.object.GetNamespace()}.among(h.known.objects)
	}
	if len(holders) > 0 {
		// A key may hold dots, but is one step of the path.
		text, found, _ = unstructured.NestedString(holders[0].Object, "data", key)
	}
	switch {
	case found || ref.Optional:
		return text, found, nil
	case len(holders) > 0:
		return "", false, fmt.Errorf("the ConfigMap %s has no key %s", ref.Name, key)
	case ref.Kind != "Secret":
		return "", false, limit(fmt.Sprintf("the %s %s is not among the environment's objects", ref.Kind, ref.Name))
	case ref.TargetPath != "":
		return unreadValue, true, nil
	}
	return "", false, limit(fmt.Sprintf("the Secret %s may set any value, and is never read", ref.Name))
}

// set is Helm's --set at the targetPath, or --set-string for a text in quotes. A literal is not parsed.
func (ref valuesReference) set(values map[string]any, text string) error {
	switch {
	case ref.Literal:
		return setVerbatim(values, ref.TargetPath, text)
	case text != "" && text[0] == text[len(text)-1] && (text[0] == '"' || text[0] == '\''):
		return strvals.ParseIntoString(ref.TargetPath+"="+strings.Trim(text, `'"`), values)
	}
	return strvals.ParseInto(ref.TargetPath+"="+text, values)
}

// setVerbatim is Helm's --set-file, for a file that holds the text.
func setVerbatim(values map[string]any, path, text string) error {
	return strvals.ParseIntoFile(path+"=file", values, func([]rune) (any, error) { return text, nil })
}

// replaceDefaults applies valuesFiles, which take the place of the chart's values.yaml.
func (h *helmRelease) replaceDefaults(ctx context.Context, w *Workspace, at location) error {
	names := h.chart.ValuesFiles
	if h.chart.ValuesFile != "" {
		names = append([]string{h.chart.ValuesFile}, names...)
	}
	if len(names) == 0 {
		return nil
	}
	from := at.dir
	if h.chart.SourceRef.Kind == "GitRepository" {
		from = at.top
	}
	var defaults map[string]any
	for i, name := range names {
		var err error
		defaults, err = w.mergeFile(ctx, defaults, at.top, path.Join(from, name))
		w.noteValues(i, path.Join(from, name), err, h.chart.IgnoreMissingValuesFiles)
		if err != nil && (!h.chart.IgnoreMissingValuesFiles || !errors.Is(err, fs.ErrNotExist)) {
			return fmt.Errorf("valuesFiles: %w", err)
		}
	}
	if defaults == nil {
		return nil
	}
	data, err := json.Marshal(defaults)
	w.write(path.Join(at.dir, "values.yaml"), data)
	return err
}
