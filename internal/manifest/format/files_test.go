package format

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"

	"github.com/sluice-cd/sluice/internal/manifest/source"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// libraryData is a second parser's reading of a file.
func libraryData(t testing.TB, text string) []any {
	t.Helper()
	var docs []any
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc any
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return docs
		} else if err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		docs = append(docs, doc)
	}
}

func readAll(t testing.TB, dir string, keep func(string) bool) map[string]string {
	t.Helper()
	files, errs := source.Walk([]string{dir}, keep)
	if len(files) == 0 || errs != nil {
		t.Fatalf("%s: %d files, and %v", dir, len(files), errs)
	}
	texts := map[string]string{}
	for _, file := range files {
		content, err := os.ReadFile(file.Path)
		if err != nil {
			t.Fatal(err)
		}
		texts[file.Path] = string(content)
	}
	return texts
}

// checkUndamaged formats every manifest in a folder at indents 2 and 4.
func checkUndamaged(t *testing.T, dir string) {
	for path, in := range readAll(t, dir, source.IsYAML) {
		opts := Default()
		opts.Kustomization = source.IsKustomization(path)
		if _, err := Source([]byte(in), opts); errors.Is(err, ErrLeftAlone) || errors.Is(err, ErrNotManifest) {
			continue
		}
		data := libraryData(t, in)
		for _, indent := range []int{2, 4} {
			out := mustFormat(t, in, opts.WithIndent(indent))
			if out != in && !cmp.Equal(data, libraryData(t, out)) {
				t.Errorf("%s: the data changed at indent %d", path, indent)
			}
			if strings.Count(in, "#") != strings.Count(out, "#") || strings.Count(in, "\r\n") != strings.Count(out, "\r\n") {
				t.Errorf("%s: comments or line ends changed at indent %d", path, indent)
			}
		}
	}
}

func TestRealManifestsAreUndamaged(t *testing.T) { checkUndamaged(t, locate.Shared(t, "corpus")) }

func TestAwkwardCases(t *testing.T) {
	checkUndamaged(t, "testdata/cases")
	cases := readAll(t, "testdata/cases", nil)
	for _, name := range []string{"sops-key-order.yaml", "helm-braces/templates/configmap.yaml"} {
		if _, err := Source([]byte(cases["testdata/cases/"+name]), Default()); !errors.Is(err, ErrLeftAlone) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for name, want := range map[string]string{
		"flux-imagepolicy.yaml":     "        - name: till\n          image: registry.example/orchard/till:4.2.0 # {\"$imagepolicy\": \"orchard:till\"}\n",
		"list-kind.yaml":            "- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: sorter\n  spec:\n    containers:\n    - name: sorter\n",
		"header-above-marker.yaml":  "renaming.\n---\napiVersion: v1\n",
		"anchor-after-reorder.yaml": cases["testdata/cases/anchor-after-reorder.yaml"],
		"merge-key.yaml":            cases["testdata/cases/merge-key.yaml"],
	} {
		if got := mustFormat(t, cases["testdata/cases/"+name], Default()); !strings.Contains(got, want) {
			t.Errorf("%s lacks:\n%s\nin:\n%s", name, want, got)
		}
	}
}

// checkAnyInput holds for all text: if it is YAML, it is formatted without the
// safety check having to step in, and settles at once.
func checkAnyInput(t *testing.T, in string, variant uint8) {
	opts := Default().WithIndent(1 + int(variant%4))
	opts.Kustomization, opts.StripComments = true, variant&4 != 0
	opts.SequenceIndent = []SequenceIndent{Flush, Indented, Preserve}[variant/8%3]
	before, syntax := yamldoc.Parse([]byte(in))
	if syntax == nil {
		_, syntax = before.Strict().WithText(before.Text)
	}
	if _, err := Source([]byte(in), opts); syntax != nil || errors.Is(err, ErrLeftAlone) || errors.Is(err, ErrNotManifest) {
		return
	}
	out := mustFormat(t, in, opts)
	if after, err := yamldoc.Parse([]byte(out)); err != nil || !yamldoc.SameData(before, after) {
		t.Fatalf("the data changed (%v) from %q to %q", err, in, out)
	}
}

func TestEveryFormOfYAML(t *testing.T) {
	isInput := func(path string) bool { return filepath.Base(path) == "in.yaml" }
	for _, in := range readAll(t, locate.Shared(t, "yaml-test-suite"), isInput) {
		nested := "status:\n   " + strings.ReplaceAll(strings.TrimPrefix(in, "---\n"), "\n", "\n   ") + "\nkind: A\n"
		for _, variant := range []uint8{1, 7, 11, 16} {
			checkAnyInput(t, in, variant)
			checkAnyInput(t, nested, variant)
		}
	}
}

// TestJumbledLines reaches the layouts that nobody would think to write.
func TestJumbledLines(t *testing.T) {
	pieces := []string{
		"kind: A", "spec:", "status:", "data: |", "data: |+", "metadata:", "name: >2-", "uid: a # c", "- a", "-", "- # c", "- name:", "- - |+",
		"# c", "# uid: c", "# - c", "#  c", "", "", "text", "&a", "b: *a", "b: &a", "b: [", "]", "? k", ": v", "'q", "q'", "---", "...",
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		lines := []string{"status:"}
		for range 1 + r.IntN(6) {
			lines = append(lines, strings.Repeat(" ", r.IntN(3)*r.IntN(4))+pieces[r.IntN(len(pieces))])
		}
		checkAnyInput(t, strings.Join(lines, "\n")+[]string{"", "\n", "\napiVersion: v1\n"}[r.IntN(3)], uint8(r.IntN(24)))
	}
}

func FuzzSource(f *testing.F) {
	for _, in := range readAll(f, "testdata/cases", nil) {
		f.Add(in, uint8(3))
	}
	f.Fuzz(checkAnyInput)
}

func BenchmarkSource(b *testing.B) {
	files, size := readAll(b, locate.Shared(b, "corpus"), source.IsYAML), 0
	for _, in := range files {
		size += len(in)
	}
	b.SetBytes(int64(size))
	b.ReportAllocs()
	for b.Loop() {
		for _, in := range files {
			_, _ = Source([]byte(in), Default())
		}
	}
}

func TestARepositorysHabitsAreKept(t *testing.T) {
	cases := readAll(t, "testdata/habits", nil)
	for name, want := range map[string]string{
		"indented-lists/kustomization.yaml": "resources:\n  - web.yaml\n",
		"item-comments.yaml":                "images:\n  # the shop\n  - name: web\n    newTag: 1.0.0\n  # the queue\n  - name: worker\n",
		"commented-out.yaml":                "      - name: app\n        image: registry.example/web:1.4.0\n        # image: registry.example/web:1.3.0\n",
		"blank-line.yaml":                   "kind: ConfigMap\nmetadata:\n  name: a\n\ndata:\n",
	} {
		if got := mustFormat(t, cases["testdata/habits/"+name], Default()); !strings.Contains(got, want) {
			t.Errorf("%s lacks:\n%s\nin:\n%s", name, want, got)
		}
	}
	for name, want := range map[string]string{
		"generated.yaml":           "left alone: it is generated",
		"jinja/kustomization.yaml": "left alone: it is a template",
		"nbsp-after-colon.yaml":    "2:6: the no-break space",
	} {
		if _, err := Source([]byte(cases["testdata/habits/"+name]), Default()); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}
