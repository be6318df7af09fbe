package format

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

const (
	pod       = "apiVersion: v1\nkind: Pod\n"
	configMap = "apiVersion: v1\nkind: ConfigMap\n"
	widget    = "apiVersion: example.org/v1\nkind: Widget\n"
)

// mustFormat also checks that a second run changes nothing.
func mustFormat(t testing.TB, text string, opts Options) string {
	t.Helper()
	once, err := Source([]byte(text), opts)
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	twice, err := Source(once, opts)
	if diff := cmp.Diff(string(once), string(twice)); err != nil || diff != "" {
		t.Fatalf("the second run gave error %v and changed:\n%s\nof:\n%q", err, diff, text)
	}
	return string(once)
}

// example is a file and its result. An empty want means that it stays as it is.
type example struct{ why, in, want string }

func checkExamples(t *testing.T, opts Options, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.why, func(t *testing.T) {
			if e.want == "" {
				e.want = e.in
			}
			if diff := cmp.Diff(e.want, mustFormat(t, e.in, opts)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOrder(t *testing.T) {
	const before, after = "{}containers:\n{}- image: i\n{}  name: c\n", "{}containers:\n{}- name: c\n{}  image: i\n"
	at := func(width int, text string) string { return strings.ReplaceAll(text, "{}", strings.Repeat(" ", width)) }
	both := func(why, head string, width int) example {
		return example{why, head + at(width, before), head + at(width, after)}
	}
	checkExamples(t, Default(), []example{
		{"others stand between data and status", "status: 1\nz: 1\na: 1\ndata: 1\nspec: 1\nkind: Pod\napiVersion: v1\n", pod + "spec: 1\ndata: 1\nz: 1\na: 1\nstatus: 1\n"},
		{"the rest of metadata is alphabetical, and labels are the user's",
			pod + "metadata:\n  uid: u\n  finalizers: []\n  labels:\n    z: a\n    name: b\n  name: n\n",
			pod + "metadata:\n  name: n\n  labels:\n    z: a\n    name: b\n  finalizers: []\n  uid: u\n"},
		{"init and ephemeral containers count, and keep their places",
			pod + "spec:\n  ephemeralContainers:\n  - tty: true\n    name: e\n  initContainers:\n  - image: i\n    name: z\n  - name: a\n",
			pod + "spec:\n  initContainers:\n  - name: z\n    image: i\n  - name: a\n  ephemeralContainers:\n  - name: e\n    tty: true\n"},
		both("a CronJob's template", "apiVersion: batch/v1\nkind: CronJob\nspec:\n  jobTemplate:\n    spec:\n      template:\n        spec:\n", 10),
		both("a PodTemplate", "apiVersion: v1\nkind: PodTemplate\ntemplate:\n  spec:\n", 4),
		both("a template deep in a custom resource", widget+"spec:\n  pools:\n  - podTemplate:\n      spec:\n", 8),
		{"a custom workload",
			widget + "spec:\n  template:\n    spec:\n" + at(6, before) + "  replicas: 1\n",
			widget + "spec:\n  replicas: 1\n  template:\n    spec:\n" + at(6, after)},
		{"a claim template has metadata",
			"apiVersion: apps/v1\nkind: StatefulSet\nspec:\n  volumeClaimTemplates:\n  - metadata:\n      labels: {}\n      name: d\n",
			"apiVersion: apps/v1\nkind: StatefulSet\nspec:\n  volumeClaimTemplates:\n  - metadata:\n      name: d\n      labels: {}\n"},
		{why: "a Service is no workload", in: "apiVersion: v1\nkind: Service\nspec:\n  ports: []\n  selector: {}\n"},
		{why: "data may use any key", in: configMap + "data:\n  spec: a\n  metadata: b\n  kind: c\n  apiVersion: d\n"},
		{why: "a key's name alone is not enough", in: widget + "spec:\n  metadata:\n    z: 1\n    name: n\n" + at(2, before)},
		{why: "Helm values may look like a template", in: widget + "spec:\n  values:\n    template:\n      spec:\n" + at(8, before)},
		{why: "so may a schema's default", in: "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec:\n  template:\n    spec:\n" + at(6, before)},
		{why: "flow mappings stay as written", in: pod + "metadata: {namespace: a,   name: b}\n"},
		{why: "an alias cannot go above its anchor", in: pod + "metadata:\n  namespace: &n a\n  name: *n\n"},
		{why: "an alias cannot go below a second anchor", in: "apiVersion: &n v1\nkind: Pod\nmetadata:\n  namespace: *n\n  name: &n b\n"},
		{why: "the last anchor of a name must stay the last", in: pod + "metadata:\n  namespace: &n a\n  name: &n b\nspec: *n\n"},
		{"an alias that stays below its anchor is no obstacle", pod + "metadata:\n  uid: u\n  name: &n a\n  namespace: *n\n", pod + "metadata:\n  name: &n a\n  namespace: *n\n  uid: u\n"},
		{"a merge key stays first", pod + "metadata:\n  <<: {name: a}\n  uid: u\n  name: b\n", pod + "metadata:\n  <<: {name: a}\n  name: b\n  uid: u\n"},
		{why: "no key crosses a merge key", in: pod + "metadata:\n  uid: u\n  <<: {name: a}\n  name: b\n"},
		{"the last of two equal keys stays the last", pod + "metadata:\n  uid: u\n  name: b\n  name: a\n", pod + "metadata:\n  name: b\n  name: a\n  uid: u\n"},
	})
}

func TestLayout(t *testing.T) {
	checkExamples(t, Default().WithSequenceIndent(Flush), []example{
		{"dashes come level, and items close up", pod + "a:\n    -   b: 1\n        c:\n            - - d\n              - e\n    -\n      f: 1\n    -   g\n    -\n", pod + "a:\n- b: 1\n  c:\n  - - d\n    - e\n- f: 1\n- g\n-\n"},
		{"a block scalar moves whole", pod + "a:\n    b: >- # why\n          x\n\n           y  \n", pod + "a:\n  b: >- # why\n    x\n\n     y  \n"},
		{"an indentation indicator stays true", pod + "a:\n    b: |4\n          x\n        y\n", pod + "a:\n  b: |4\n        x\n      y\n"},
		{"a kept scalar takes its blank lines along, and gains none", "data: |+\n  x\n\nkind: Pod\napiVersion: v1\n\nz: 1\n", pod + "data: |+\n  x\n\nz: 1\n"},
		{"scalars of several lines move", pod + "a:\n      b: one\n            two\n      c: \"x\\\n        \\ y\"\n", pod + "a:\n  b: one\n    two\n  c: \"x\\\n    \\ y\"\n"},
		{"a flow collection keeps its shape", pod + "a:\n    b: [\n      1, # one\n    ]\n", pod + "a:\n  b: [\n    1, # one\n  ]\n"},
		{"properties may have lines of their own", pod + "a:\n      !!seq\n      - x\nb:\n     &b\n     y\n", pod + "a:\n  !!seq\n- x\nb:\n  &b\n  y\n"},
		{"an explicit key moves with its value", pod + "a:\n    ? - k\n    : |\n     v\n", pod + "a:\n  ? - k\n  : |\n   v\n"},
		{"an indented root comes out", "  kind: Pod\n  apiVersion: v1\n", pod},
		{why: "JSON is one flow mapping", in: "{\n    \"kind\": \"Pod\",\n    \"apiVersion\": \"v1\"\n}\n"},
	})
	checkExamples(t, Default().WithIndent(4), []example{
		{"each list keeps its style", pod + "a:\n  - b\nc:\n- d\n", pod + "a:\n    - b\nc:\n- d\n"},
		{"items stay two from their dash", pod + "spec:\n  containers:\n  - name: app\n    resources:\n      limits: {}\n", pod + "spec:\n    containers:\n    - name: app\n      resources:\n          limits: {}\n"},
	})
}

func TestComments(t *testing.T) {
	checkExamples(t, Default(), []example{
		{"they travel with their key", pod + "metadata:\n  # where\n  namespace: a # here\n    # and only here\n  # what\n  name: b\n  # uid: c\n", pod + "metadata:\n  # what\n  name: b\n  # where\n  namespace: a # here\n    # and only here\n  # uid: c\n"},
		{"the header stays on top", "# header\nkind: Pod\napiVersion: v1\n", "# header\n" + pod},
		{"a second block is the key's", "# header\n\n# the kind\nkind: Pod\napiVersion: v1\n", "# header\n\napiVersion: v1\n# the kind\nkind: Pod\n"},
		{"a first key's comment stands above the dash", pod + "spec:\n  containers:\n  - image: i\n    # the name\n    name: c\n", pod + "spec:\n  containers:\n  # the name\n  - name: c\n    image: i\n"},
		{"a dash's own comment stays", pod + "spec:\n  containers:\n  - # main\n    image: i\n    name: c\n", pod + "spec:\n  containers:\n  - # main\n    name: c\n    image: i\n"},
		{"an item commented out stays with its list", pod + "spec:\n  volumes:\n  - name: a\n  # - name: b\n  #   nfs: {}\n  # run\n  containers: []\n", pod + "spec:\n  # run\n  containers: []\n  volumes:\n  - name: a\n  # - name: b\n  #   nfs: {}\n"},
		{"none slips into a block scalar", pod + "a: |\n      x\n    # not text\n", pod + "a: |\n  x\n# not text\n"},
		{"an earlier value stays below the present one", pod + "metadata:\n  uid: u\n  # uid: v\n  name: n\n", pod + "metadata:\n  name: n\n  uid: u\n  # uid: v\n"},
		{"a key commented out stays in its item, with its value",
			pod + "spec:\n  containers:\n  - image: i\n    # args:\n    # - a\n    name: c\n", pod + "spec:\n  containers:\n  - name: c\n    image: i\n    # args:\n    # - a\n"},
		{"so does the first key's earlier value",
			pod + "spec:\n  containers:\n  - image: i\n    # name: b\n    name: c\n", pod + "spec:\n  containers:\n  - # name: b\n    name: c\n    image: i\n"},
		{"a tool's comment stays above its key", pod + "spec:\n  containers:\n  - name: c\n    tty: true\n    # renovate: datasource=docker\n    image: i\n",
			pod + "spec:\n  containers:\n  - name: c\n    # renovate: datasource=docker\n    image: i\n    tty: true\n"},
		{"items' comments come level together, and a key commented out does not",
			pod + "a:\n  # one\n- b: 1\n  # c: 1\n  # two\n- b: 2\n", pod + "a:\n# one\n- b: 1\n  # c: 1\n# two\n- b: 2\n"},
		{why: "a remark at an item's end is its own", in: pod + "a:\n- b: 1\n  # for now\n- b: 2\n"},
		{"a gap does not follow an entry to the top", "metadata: {}\n\n" + pod, pod + "\nmetadata: {}\n"},
		{"a gap stays between entries", pod + "metadata:\n  uid: u\n\n  name: n\n", pod + "metadata:\n  name: n\n\n  uid: u\n"},
	})
}

func utf16LE(text string) string {
	return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const messy = "kind: Pod\napiVersion: v1\n"
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	checkExamples(t, Default(), []example{
		{"CRLF, with no final line end", crlf("kind: Pod\napiVersion: v1"), crlf(pod)},
		{"a byte order mark", "\ufeff" + messy, "\ufeff" + pod},
		{"UTF-16 from PowerShell", utf16LE(crlf(messy)), utf16LE(crlf(pod))},
		{"trailing spaces", "kind: Pod  \n \napiVersion: v1\t\n", "apiVersion: v1\n\nkind: Pod\n"},
		{"a block scalar with no final line end must stay last", "z: 1\n" + messy + "data: |\n    x", pod + "z: 1\ndata: |\n  x"},
		{"markers, directives and empty documents", "---\n---\n" + messy + "...\n%YAML 1.1\n--- # two\n" + messy + "...\n# end", "---\n---\n" + pod + "...\n%YAML 1.1\n--- # two\n" + pod + "...\n# end\n"},
		{"other documents stay byte for byte", "a:\n     - b \n---\n" + messy + "---\n" + messy + "sops:\n    mac: m\n", "a:\n     - b \n---\n" + pod + "---\n" + messy + "sops:\n    mac: m\n"},
		{"braces in quotes and blocks make no template", messy + "a: '{{ x }}'\nb: |\n  {{ y }}\n", pod + "a: '{{ x }}'\nb: |\n  {{ y }}\n"},
		{why: "a closing bracket level with its key", in: pod + "a: [\n  b\n]\n"},
		{why: "comments about what else is generated", in: "# The password is generated by the operator.\n# Do not edit the name.\n" + pod},
		{why: "an empty file"},
		{why: "only comments", in: "# nothing yet\n"},
	})
}

func TestRefusals(t *testing.T) {
	deep := pod
	for i := range 900 {
		deep += strings.Repeat(" ", i) + "a:\n"
	}
	for _, tc := range []struct {
		why, in string
		is      error
		says    string
	}{
		{"other YAML", "replicas: 1\n", ErrNotManifest, "apiVersion and kind"},
		{"a JSON patch", "- op: add\n", ErrNotManifest, "apiVersion and kind"},
		{"SOPS", pod + "sops:\n  mac: m\n", ErrLeftAlone, "SOPS"},
		{"an action that reads as a mapping", pod + "a: {{ .x }}\n", ErrLeftAlone, "template"},
		{"an action inside a plain scalar", pod + "a: b-{{ .x }}\n", ErrLeftAlone, "template"},
		{"an action that is not YAML", "{{- if .x }}\n" + pod + "{{- end }}\n", ErrLeftAlone, "template"},
		{"an action with quotes in quotes", pod + `a: "{{ include "n" . }}"`, ErrLeftAlone, "template"},
		{"an action that counts columns", pod + "a: |\n    {{- .x | nindent 4 }}\n", ErrLeftAlone, "template"},
		{"an action that encloses keys", pod + "# {{ if .x }}\na: 1\n# {{ end }}\n", ErrLeftAlone, "template"},
		{"Jinja that reads as YAML", pod + "a: b{% if x %}c{% endif %}\n", ErrLeftAlone, "template"},
		{"a comment of Jinja's", "{# why #}\n" + pod, ErrLeftAlone, "template"},
		{"ERB", pod + "a: <%= b %>\n", ErrLeftAlone, "template"},
		{"Terraform's templatefile", pod + "%{ if x }\na: 1\n%{ endif }\n", ErrLeftAlone, "template"},
		{"ytt", pod + "#@ if x:\na: 1\n#@ end\n", ErrLeftAlone, "template"},
		{"Flux's own manifests", "---\n# This manifest was generated by flux. DO NOT EDIT.\n" + pod, ErrLeftAlone, "generated"},
		{"a mark below a licence", "# Copyright\r\n\r\n# AUTOGENERATED FILE\r\n" + pod, ErrLeftAlone, "generated"},
		{"a mark for tools", "# @generated\n" + pod, ErrLeftAlone, "generated"},
		{"controller-gen's", pod + "metadata:\n  annotations:\n    controller-gen.kubebuilder.io/version: v1\n", ErrLeftAlone, "generated"},
		{"what only Kubernetes reads", pod + "a: 'b'# c\n", nil, "3:7: this is not valid YAML, though Kubernetes reads it; put a space"},
		{"an open quote is not taken for that", pod + "a: 'b\nc: d\n", nil, "3:4: this ' is never closed"},
		{"a line end of YAML 1.1", pod + "a: |\n    x\u2028    y\n", ErrLeftAlone, "U+2028"},
		{"quoted braces excuse no mistake", pod + "a: '{{ x }}'\nb: |\n  {{ y }}\nc: [\n", nil, "6:4: this [ is never closed"},
		{"a mistake in a later document", pod + "---\na:\n\tb: 1\n", nil, "5:1: a tab"},
		{"too deep", pod + "a: " + strings.Repeat("[", 2000), nil, "more than 1000 deep"},
		{"too large once indented", deep + strings.Repeat("#\n", 40_000) + strings.Repeat(" ", 900) + "- b: 1\n", nil, "larger than 64 MiB"},
	} {
		t.Run(tc.why, func(t *testing.T) {
			_, err := Source([]byte(tc.in), Default())
			_, placed := errors.AsType[*yamldoc.Error](err)
			if err == nil || !strings.Contains(err.Error(), tc.says) || placed != (tc.is == nil) || tc.is != nil && !errors.Is(err, tc.is) {
				t.Errorf("got %v, want %v saying %q", err, tc.is, tc.says)
			}
		})
	}
}

func TestVerifyCatchesAPrinterMistake(t *testing.T) {
	const source = pod + "a: &x 1\nb: &x '2'\nc: *x\n"
	file, err := yamldoc.Parse([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	root := file.Documents[0].Root
	for _, wrong := range [][2]string{{"1\nb", "3\nb"}, {"'2'", "2"}, {"c: *x\n", ""}, {"c:", " c:"}, {"b: &x", "b: !t &x"}, {"*x\n", "*x\n---\n"}} {
		printed := strings.Replace(source, wrong[0], wrong[1], 1)
		if verify(file, root, newPlan(file, root, new(Default())), printed) == nil {
			t.Errorf("accepted:\n%s", printed)
		}
	}
}

func TestJoinable(t *testing.T) {
	for _, e := range []example{
		{"a marker is added", "a: 1", "---\na: 1\n"},
		{"but not twice", "---\na: 1\n", "---\na: 1\n"},
		{"a directive needs the document before it ended", "# c\n%YAML 1.1\n---\na: 1\n", "...\n# c\n%YAML 1.1\n---\na: 1\n"},
		{"a stream has one encoding", utf16LE("a: 1\r\n"), "---\r\na: 1\r\n"},
		{"the added line end stays out of a scalar", "a: |\n  x", "---\na: |-\n  x\n"},
	} {
		if got, err := Joinable([]byte(e.in), false); err != nil || string(got) != e.want {
			t.Errorf("%s: got %q and %v", e.why, got, err)
		}
	}
}

func TestALargeListIsFormattedAsItsItemsAre(t *testing.T) {
	const (
		messy = "- kind: Pod\n  apiVersion: v1\n  status: {}\n  metadata:\n      uid: u # kept\n      name: n\n"
		tidy  = "- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: n\n    uid: u # kept\n"
		count = 2000
	)
	opts := Default()
	opts.ExcludeFields = []yamldoc.Path{{"status"}}
	inJSON := func(item string) string {
		return `{"apiVersion": "v1", "kind": "List", "items": [` + strings.Repeat(item+",\n", 2*count) + "{}]}\n"
	}
	checkExamples(t, opts, []example{
		{"YAML", "apiVersion: v1\nitems:\n" + strings.Repeat(messy, count) + "kind: List\n", "apiVersion: v1\nkind: List\nitems:\n" + strings.Repeat(tidy, count)},
		{"JSON", inJSON(`{"apiVersion": "v1", "status": {}, "kind": "Pod"}`), inJSON(`{"apiVersion": "v1", "kind": "Pod"}`)},
		{why: "items of what is no List", in: widget + "items:\n" + strings.Repeat(strings.ReplaceAll(messy, "      ", "    "), count)},
	})
}
