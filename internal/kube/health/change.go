package health

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// Fields are the scalars of a document by path, such as
// .spec.containers[name=web].image. Items that have a name are found by it, so
// that one added beside them moves nothing.
type Fields map[string]any

// FieldsOf flattens decoded JSON.
func FieldsOf(value any) Fields {
	fields := Fields{}
	fields.add("", value, identify)
	return fields
}

func (f Fields) add(at string, value any, identify func(item any) string) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, child := range value {
			f.add(at+"."+key, child, identify)
		}
	case []any:
		seen := map[string]int{}
		for _, item := range value {
			key := identify(item)
			n := seen[key]
			if seen[key]++; key == "" || n > 0 {
				key += strconv.Itoa(n)
			}
			f.add(at+"["+key+"]", item, identify)
		}
	default:
		f[at] = value
	}
}

func identify(item any) string {
	fields, _ := item.(map[string]any)
	if metadata, ok := fields["metadata"].(map[string]any); ok {
		return fmt.Sprint(fields["kind"], "/", metadata["name"])
	}
	for _, key := range []string{"mountPath", "name"} {
		if name, ok := fields[key].(string); ok {
			return key + "=" + name
		}
	}
	return ""
}

// identifyInFile also finds a string by its value, since people add to lists of
// files and arguments. An object's own changes depend on their order.
func identifyInFile(item any) string {
	if text, ok := item.(string); ok {
		return "=" + text
	}
	return identify(item)
}

// FieldsOfFile flattens a YAML or JSON file, so that its layout and comments do
// not count. The fields of any other file are its lines.
func FieldsOfFile(name string, data []byte) Fields {
	data = bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
	if slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name)) || path.Base(name) == "Kustomization" {
		if documents, err := documentsIn(data); err == nil {
			fields := Fields{}
			fields.add("", documents, identifyInFile)
			return fields
		}
	}
	fields := Fields{}
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" {
			fields[line] = true
		}
	}
	return fields
}

func documentsIn(data []byte) ([]any, error) {
	var documents []any
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(data)); ; {
		var document any
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, err
		case document != nil:
			documents = append(documents, document)
		}
	}
}

// Pinning returns the fields that name the version of one of the images or charts.
func (f Fields) Pinning(images []image.Ref, charts ...chart.Ref) Fields {
	return f.where(func(_ string, value any) bool {
		text, _ := value.(string)
		return slices.ContainsFunc(images, func(img image.Ref) bool { return pins(text, img) }) ||
			slices.ContainsFunc(charts, func(ref chart.Ref) bool { return chart.FromTag(text) == ref.Version })
	})
}

// pins reports whether a value names the image's version: alone, as in a values
// file, or at the end of a reference.
func pins(value string, img image.Ref) bool {
	if img.Digest != "" && strings.HasSuffix(value, img.Digest) {
		return true
	}
	return img.Tag != "" && (value == img.Tag || strings.HasSuffix(value, ":"+img.Tag))
}

func (f Fields) where(keep func(at string, value any) bool) Fields {
	kept := Fields{}
	for at, value := range f {
		if keep(at, value) {
			kept[at] = value
		}
	}
	return kept
}

// Change is the difference between two versions of a document.
type Change struct {
	// Set has the new values, and Removed the old ones of the fields that went.
	Set, Removed Fields
}

// Diff returns what turns before into after.
func Diff(before, after Fields) Change {
	return Change{
		Set:     after.where(func(at string, value any) bool { return before[at] != value }),
		Removed: before.where(func(at string, _ any) bool { return after[at] == nil }),
	}
}

// Empty reports whether nothing changed.
func (c Change) Empty() bool { return len(c.Set)+len(c.Removed) == 0 }

// With returns two changes to one document as one.
func (c Change) With(other Change) Change {
	both := Change{Set: Fields{}, Removed: Fields{}}
	for _, part := range []Change{c, other} {
		maps.Copy(both.Set, part.Set)
		maps.Copy(both.Removed, part.Removed)
	}
	return both
}

// Overwrites reports whether the change replaces or removes a field whose value in
// the document present is not the one in known.
func (c Change) Overwrites(present, known Fields) bool {
	moved := func(at string, _ any) bool { return present[at] != known[at] }
	return len(c.Set.where(moved))+len(c.Removed.where(moved)) > 0
}

// KeptIn reports whether a later version of the document still has the change,
// whatever else has happened to it.
func (c Change) KeptIn(later Fields) bool {
	return c.missing(later, func(want, got any) bool { return want == got }) == ""
}

// missing returns the first field in which a document lacks the change, or "".
func (c Change) missing(document Fields, same func(want, got any) bool) string {
	for _, at := range slices.Sorted(maps.Keys(c.Set)) {
		if !same(c.Set[at], document[at]) {
			return at
		}
	}
	for _, at := range slices.Sorted(maps.Keys(c.Removed)) {
		if document[at] == c.Removed[at] {
			return at
		}
	}
	return ""
}

// stored reports whether got is what the API server makes of want: it drops
// empty values, and respells quantities.
func stored(want, got any) bool {
	wanted, have := fmt.Sprint(want), fmt.Sprint(got)
	if got == nil {
		return wanted == "" || want == false || want == int64(0) || want == float64(0)
	}
	// Flux fills in variables after rendering.
	if wanted == have || strings.Contains(wanted, "${") {
		return true
	}
	quantity, err := resource.ParseQuantity(wanted)
	return err == nil && quantity.String() == have
}
