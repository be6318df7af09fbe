package review_test

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/manifest/review"
)

// A long file is reviewed in batches. Spaces make one long here, and put each object in a batch of its own.
func TestALongFileHasTheFindingsOfAShortOne(t *testing.T) {
	service := object("v1", "Service", "web", "spec:\n  selector: {app: web}\n  ports: [{port: 80, targetPort: htp}]")
	// The items of a List are let go only after many nodes.
	many := object("shop.example/v1", "Table", "many", "spec: ["+strings.Repeat("1,", 20_000)+"]")
	objects := []string{
		many, service, object("shop.example/v1", "Queue", "orders", "spec:\n  least: 4"), queues, object("v1", "ConfigMap", "settings", "data: {colour: blue}"),
		deployment("", "", "env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: color}}}]\n"+privileged), service,
	}
	joined := func(between string, form func(string) string) (text string) {
		for i, object := range objects {
			if text += form(object); i < len(objects)-1 {
				text += between
			}
		}
		return text
	}
	items := func(indent string) string {
		return joined("", func(object string) string {
			return indent + "- " + strings.ReplaceAll(strings.Replace(strings.TrimSpace(object), "\n", "PAD\n", 1), "\n", "\n  "+indent) + "\n"
		})
	}
	asJSON := joined(",\n", func(object string) string {
		data, _ := yaml.YAMLToJSON([]byte(object))
		return strings.TrimSuffix(string(data), "}") + "PAD}"
	})
	for form, text := range map[string]string{
		"documents":                    joined("#PAD\n---\n---\n", strings.Clone) + "#PAD",
		"a List":                       "apiVersion: v1\nitems:\n" + items("") + "kind: List\n",
		"an indented List in CRLF":     strings.ReplaceAll("\uFEFF---\napiVersion: v1\nkind: List\nitems: # All.\n"+items("  "), "\n", "\r\n"),
		"JSON":                         `{"apiVersion": "v1", "items": [` + asJSON + `], "kind": "List"}`,
		"an item that another repeats": "apiVersion: v1\nkind: List\nitems:\n" + items("") + "- &b {apiVersion: v1, kind: ConfigMap, metadata: {name: b}}\n- *b\n",
	} {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			short, long := files{"all.yaml": strings.ReplaceAll(text, "PAD", "")}, files{"all.yaml": strings.ReplaceAll(text, "PAD", strings.Repeat(" ", 600<<10))}
			want := run(t, nil, short, review.Options{})
			for _, check := range []string{"duplicate-object", "service-target-port", "missing-key", "invalid-value"} {
				if len(of(want, check)) == 0 {
					t.Errorf("the short file has no %s", check)
				}
			}
			if got := run(t, nil, long, review.Options{}); !slices.Equal(got, want) {
				t.Errorf("got %+v\nwant %+v", got, want)
			}
			if got, want := run(t, long, files{}, review.Options{}), run(t, short, files{}, review.Options{}); len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("its removal gives %+v\nwant %+v", got, want)
			}
		})
	}
}
