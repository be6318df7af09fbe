package format

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"
)

func configure(t *testing.T, settings, path string) Options {
	t.Helper()
	opts, err := OptionsFor(fstest.MapFS{".sluice.yaml": {Data: []byte("fmt:\n  " + settings)}}, path)
	if err != nil {
		t.Fatal(err)
	}
	return opts
}

func TestEverySettingHasItsEffect(t *testing.T) {
	const lists, list = pod + "a:\n- 1\nb:\n      - 2\n", "apiVersion: v1\nkind: List\nitems:\n"
	for settings, examples := range map[string][]example{
		"indent: 3":                {{"indent", pod + "a:\n b: 1\n", pod + "a:\n   b: 1\n"}},
		"sequenceIndent: indented": {{"indented", lists, pod + "a:\n  - 1\nb:\n  - 2\n"}},
		"sequenceIndent: preserve": {{"preserve", lists, pod + "a:\n- 1\nb:\n  - 2\n"}},
		"sequenceIndent: flush":    {{"flush", lists, pod + "a:\n- 1\nb:\n- 2\n"}},
		"fieldOrder: {resource: [kind, '*', spec], metadata: [uid], container: [image], podSpec: [volumes]}": {{"fieldOrder",
			pod + "spec:\n  containers:\n  - name: c\n    image: i\n  volumes: []\nmetadata:\n  name: n\n  uid: u\n",
			"kind: Pod\napiVersion: v1\nmetadata:\n  uid: u\n  name: n\nspec:\n  volumes: []\n  containers:\n  - image: i\n    name: c\n"}},
		"comments: strip": {
			{"strip", "# a\n--- # b\n" + pod + "c: | # d\n  # text\ne: # f\n- # g\n  h: '#' # i\n- [1, # j\n  # k\n  2]\n- # l\n  m\n", "---\n" + pod + "c: |\n  # text\ne:\n- h: '#'\n- [1,\n  2]\n-\n  m\n"},
			{"a stripped comment lets no blank line into a scalar", pod + "a: |+\n  x\n# c\n\nb: 1\n", pod + "a: |+\n  x\nb: 1\n"},
		},
		`excludeFields: [status, managedFields, 'metadata.annotations."a.b/c"']`: {
			{"only a resource's own fields go", pod + "metadata:\n  managedFields:\n  - x\n  name: n\ndata:\n  status: s\n# seen\nstatus:\n  a: 1\n", pod + "metadata:\n  name: n\ndata:\n  status: s\n"},
			{"an emptied mapping stays one", pod + "metadata:\n  annotations:\n    a.b/c: d\n", pod + "metadata:\n  annotations: {}\n"},
			{"flow mappings lose them too", `{"status": 1, "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "n", "managedFields": []}}`, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "n"}}` + "\n"},
			{"and the items of a List", list + "- status: 1\n  apiVersion: v1\n  kind: Pod\n", list + "- apiVersion: v1\n  kind: Pod\n"},
			{why: "a path does not go through an alias", in: pod + "metadata:\n  labels: &l\n    a.b/c: d\n  annotations: *l\n"},
		},
		"{indent: 4, comments: strip, kinds: {Pod: {indent: 3}, ConfigMap: {ignore: ['apps/**']}}}": {
			{"a kind inherits what it does not set", pod + "a:\n b: 1 # c\n---\n" + widget + "a:\n b: 1\n---\n" + configMap + "a:\n b: 1\n", pod + "a:\n   b: 1\n---\n" + widget + "a:\n    b: 1\n---\n" + configMap + "a:\n b: 1\n"},
			{"an item goes by its own kind", list + "  - kind: ConfigMap\n    apiVersion: v1\n  - kind: Pod\n    apiVersion: v1\n", list + "    - kind: ConfigMap\n      apiVersion: v1\n    - apiVersion: v1\n      kind: Pod\n"},
		},
	} {
		checkExamples(t, configure(t, settings, "apps/a.yaml"), examples)
	}
	checkExamples(t, configure(t, "", "a/kustomization.yaml"), []example{{"a kustomization needs no kind", "resources:\n    - a\n", "resources:\n  - a\n"}})
	checkExamples(t, configure(t, "kinds: {Pod: {indent: 3}}", "a.yaml").WithIndent(4), []example{{"the flag beats a kind", pod + "a:\n b: 1\n", pod + "a:\n    b: 1\n"}})
}

func TestIgnore(t *testing.T) {
	for path, want := range map[string]bool{"vendor/a/b.yaml": true, "x/a.gen.yaml": true, "x/keep.gen.yaml": false, "top.yaml": true, "x/top.yaml": false} {
		_, err := Source([]byte(pod), configure(t, "ignore: [vendor, '*.gen.yaml', '!keep.*', ./top.yaml]", path))
		if errors.Is(err, ErrLeftAlone) != want {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestAnExcludedAnchorIsReported(t *testing.T) {
	_, err := Source([]byte(pod+"status: &s 1\nz: *s\n"), configure(t, "excludeFields: [status]", "a.yaml"))
	if err == nil || !strings.Contains(err.Error(), "excluded field") {
		t.Errorf("got %v", err)
	}
}

func TestMistakesInSettings(t *testing.T) {
	for settings, want := range map[string]string{
		"indnet: 2":                  `1:1: unknown key "indnet"`,
		"indent: 0":                  "1:9: indent must be",
		"indent: two":                "1:9: indent must be",
		"comments: drop":             "1:11: comments must be",
		"sequenceIndent: true":       "1:17: sequenceIndent must be",
		"fieldOrder: {pod: []}":      `1:14: unknown key "pod"`,
		"fieldOrder: {resource: a}":  "1:24: expected a list",
		"excludeFields: ['a[0]']":    `1:17: "a[0]" is not a field`,
		"excludeFields: [kind]":      "1:17: a manifest cannot do without kind",
		"ignore: ['[']":              `1:10: "[" is not a valid glob`,
		"kinds: [Pod]":               "1:8: expected keys and values",
		"kinds: {Pod: {kinds: {}}}":  `1:15: unknown key "kinds"`,
		"kinds: {Pod: {indent: 99}}": "1:23: indent must be",
	} {
		_, err := OptionsFor(fstest.MapFS{"a/.kfix.yml": {Data: []byte(settings)}}, "a/b/c.yaml")
		if err == nil || !strings.HasPrefix(err.Error(), "a/.kfix.yml:"+want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}
