package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

func mustParse(t testing.TB, text string) *File {
	t.Helper()
	f, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return f
}

// sharedFiles reads the files of a folder of test data whose names match.
func sharedFiles(t testing.TB, folder, pattern string) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	err := filepath.WalkDir(locate.Shared(t, folder), func(name string, entry fs.DirEntry, err error) error {
		if match, _ := filepath.Match(pattern, filepath.Base(name)); err == nil && match && entry.Type().IsRegular() {
			files[name], err = os.ReadFile(name)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("%d files in %s: %v", len(files), folder, err)
	}
	return files
}

// events prints a node in the notation of the YAML test suite, without tags.
func events(n *Node) []string {
	anchor := ""
	if n.Anchor != "" {
		anchor = " &" + n.Anchor
	}
	switch n.Kind {
	case Alias:
		return []string{"=ALI *" + n.Value}
	case Scalar:
		escape := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\t", `\t`, "\r", `\r`, "\b", `\b`)
		return []string{fmt.Sprintf("=VAL%s %c%s", anchor, `:'"|>`[n.Style], escape.Replace(n.Value))}
	}
	name, brackets := "MAP", " {}"
	if n.Kind == Sequence {
		name, brackets = "SEQ", " []"
	}
	if n.Style == Block {
		brackets = ""
	}
	lines := []string{"+" + name + brackets + anchor}
	for _, child := range n.Children {
		lines = append(lines, events(child)...)
	}
	return append(lines, "-"+name)
}

func suiteEvents(t *testing.T, dir string) []string {
	data, err := os.ReadFile(filepath.Join(dir, "test.event"))
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for line := range strings.SplitSeq(strings.TrimSuffix(string(data), "\n"), "\n") {
		if line[1:4] == "STR" || line[1:4] == "DOC" {
			continue
		}
		words := strings.Split(line, " ")
		for i := 1; i < len(words) && strings.ContainsAny(words[i][:1], "&[{<"); i++ {
			if words[i][0] == '<' {
				words = slices.Delete(words, i, i+1)
				break
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func TestYAMLTestSuite(t *testing.T) {
	var valid, invalid int
	for name, data := range sharedFiles(t, "yaml-test-suite", "in.yaml") {
		dir := filepath.Dir(name)
		f, err := exercise(t, data)
		_, strictErr := (&File{}).Strict().WithText(string(data))
		if _, statErr := os.Stat(filepath.Join(dir, "error")); statErr == nil {
			if invalid++; strictErr == nil {
				t.Errorf("%s is invalid, and a strict reading takes it: %q", dir, data)
			} else if _, theirs := kubeyaml.YAMLToJSON(data); err == nil && theirs != nil {
				t.Errorf("%s is invalid, and Kubernetes does not read it either: %q", dir, data)
			}
			continue
		}
		if valid++; err != nil || strictErr != nil {
			t.Errorf("%s: %v, and strictly %v: %q", dir, err, strictErr, data)
			continue
		}
		var got []string
		for _, doc := range f.Documents {
			got = append(got, events(doc.Root)...)
		}
		if want := suiteEvents(t, dir); !slices.Equal(got, want) {
			t.Errorf("%s: %q\n got %q\nwant %q", dir, data, got, want)
		}
	}
	t.Logf("%d valid cases and %d invalid ones", valid, invalid)
}

// exercise checks what must hold of any input: errors have a place, spans
// nest, the bytes survive, and an edit is either exact or refused.
func exercise(t *testing.T, data []byte) (*File, error) {
	t.Helper()
	placed := func(err error) {
		if e := (*Error)(nil); !errors.As(err, &e) || e.Line < 1 || e.Column < 1 {
			t.Errorf("%q: error without a place: %v", data, err)
		}
	}
	f, err := Parse(data)
	if err != nil {
		placed(err)
		return nil, err
	}
	if !bytes.Equal(f.Bytes(), data) {
		t.Errorf("%q came back as %q", data, f.Bytes())
	}
	for i, doc := range f.Documents {
		checkSpans(t, f, doc.Root, doc.Start, doc.End)
		paths := allPaths(doc.Root, Path{i})
		for _, path := range paths[:min(len(paths), 20)] {
			if edited, err := f.Set(Change{path, "1.10"}); err != nil {
				placed(err)
			} else if n := edited.At(path); n.Text() != "1.10" || !n.IsString() {
				t.Errorf("%q: setting %s gave %q", data, path, edited.Text)
			}
			_, errAdd := f.Set(Change{path.Join("new"), "x"})
			_, errAppend := f.AppendMapping(path, Field{"a", "b"})
			_, errRemove := f.Remove(path)
			for _, err := range []error{errAdd, errAppend, errRemove} {
				if err != nil {
					placed(err)
				}
			}
		}
	}
	return f, nil
}

func allPaths(n *Node, at Path) []Path {
	paths := []Path{at}
	for key, value := range n.Entries() {
		if n.Get(key.Text()) == value {
			paths = append(paths, allPaths(value, at.Join(key.Text()))...)
		}
	}
	for i, item := range n.Items() {
		paths = append(paths, allPaths(item, at.Join(i))...)
	}
	return paths
}

func checkSpans(t *testing.T, f *File, n *Node, from, to int) {
	if !slices.IsSorted([]int{from, n.Start, n.Content, n.End, to}) {
		t.Fatalf("%q: span %d, %d, %d is not within %d to %d", f.Text, n.Start, n.Content, n.End, from, to)
	}
	if source := f.Text[n.Content:n.End]; n.Kind == Scalar && n.Style == Plain && !strings.ContainsAny(source, "\r\n") && source != n.Value {
		t.Errorf("the span of %q holds %q", n.Value, source)
	}
	from = n.Content
	for _, child := range n.Children {
		checkSpans(t, f, child, from, n.End)
		from = child.End
	}
}

func FuzzParseAndEdit(f *testing.F) {
	for _, tc := range editCases {
		f.Add([]byte(tc.in))
	}
	f.Add([]byte("%YAML 1.2\n--- !!map\n? [a, b: c]\n: >+2\n   x\n\n\"k\\u00e9\": 'a\n b'\n...\n"))
	f.Fuzz(func(t *testing.T, data []byte) { _, _ = exercise(t, data) })
}

func TestRealManifestsReadAsInTheLibrary(t *testing.T) {
	for name, data := range sharedFiles(t, "corpus", "*.y*ml") {
		if strings.Contains(name, "templates") && bytes.Contains(data, []byte("{{")) {
			continue
		}
		if f, err := Parse(data); err == nil && !f.libraryAgrees() {
			t.Errorf("%s is read differently", name)
		} else if err != nil && yaml.Unmarshal(data, new(yaml.Node)) == nil {
			t.Errorf("%s is valid: %v", name, err)
		}
	}
}

func TestErrors(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, tc := range []struct{ why, in, want string }{
		{"tab", "a:\n\tb: 1\n", "2:1: a tab cannot indent"},
		{"CRLF is one line end, and columns are characters", "a: 1\r\né: b: c\r\n", "2:5: a mapping or list cannot begin"},
		{"a BOM takes no column", "\ufeffa: 'x\n", "1:4: this ' is never closed"},
		{"dedent to no level", "a:\n    b: 1\n  c: 2\n", "3:3: the indentation"},
		{"over-indented key", "a: 1\n  b: 2\n", "2:4: this key continues"},
		{"missing space", "a: 1\nb:2\n", "2:1: expected a key"},
		{"pasted space after a colon", "a: 1\nb:\u00a02\n", "2:3: the no-break space U+00A0"},
		{"the same in the first line, where it begins a scalar", "a:\u00a01\nb: 2\n", "1:3: the no-break space"},
		{"pasted space after a dash", "- a\n-\u2003b\n", "2:2: the special space U+2003"},
		{"a pasted space in a value is text", "a: 1\u00a0km\nb\n", "2:1: expected a key"},
		{"merge conflict", "a: 1\n<<<<<<< HEAD\nb: 2\n", "2:1: expected a key"},
		{"open bracket", "a: [1,\n", "1:4: this [ is never closed"},
		{"Windows path", `a: "C:\dir"`, "1:7: the escape is not valid"},
		{"anchors end with their document", "a: &x 1\n---\nb: *x\n", "3:4: the alias has no anchor"},
		{"cycle", "&a [*a]", "1:5: the alias is inside"},
		{"Latin-1", "a: caf\xe9\n", "1:7: the text is not valid UTF-8"},
		{"cut UTF-16", "\xff\xfea\x00:", "1:2: the text is not valid UTF-16"},
		{"binary", "abc\x00", "1:4: the control character"},
		{"flow depth", strings.Repeat("[", 1e6), "1:1001: the nesting"},
		{"block depth", strings.Repeat("- ", 1e4), "1:2001: the nesting"},
		{"depth by alias", "- &a " + strings.Repeat("[", 999) + strings.Repeat("]", 999) + "\n- [*a]", "the nesting"},
		{"alias bomb", bomb, "the aliases expand"},
		{"size", strings.Repeat("#", MaxSize+1), "1:1: the file is larger than 64 MiB"},
	} {
		if _, err := Parse([]byte(tc.in)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %s", tc.why, err, tc.want)
		}
	}
}

func TestPositions(t *testing.T) {
	f := mustParse(t, "# top\n---\n---\na:\n  - é: &x 'v' # note\n")
	n := f.At(Path{1, "a", 0, "é"})
	if line, column := f.Position(n.Start); line != 5 || column != 8 || f.Text[n.Start:n.End] != "&x 'v'" {
		t.Errorf("%q is at %d:%d", f.Text[n.Start:n.End], line, column)
	}
	if first := f.Documents[0]; f.Text[first.Start:first.End] != "# top\n---\n" || first.Marker != 6 || !first.Root.IsNull() {
		t.Errorf("first document: %+v", first)
	}
}

func TestSameData(t *testing.T) {
	for other, want := range map[string]bool{
		"{b: ['x'], a: 1} # c": true, "<<: {a: 1}\nb: [x]": true,
		"a: '1'\nb: [x]": false, "a: 1\nb: [x, x]": false, "a: 1\nc: [x]": false, "a: 1\nb: [x]\n---": false,
	} {
		if got := SameData(mustParse(t, "a: 1\nb:\n- x\n"), mustParse(t, other)); got != want {
			t.Errorf("%q: got %v", other, got)
		}
	}
}

func TestParsePath(t *testing.T) {
	for text, want := range map[string]Path{
		".image.tag": {"image", "tag"}, "a[0][1].b": {"a", 0, 1, "b"}, `.a."b.c".d`: {"a", "b.c", "d"},
		`.a['b.c']`: {"a", "b.c"}, `.["a"].[2]`: {"a", 2}, `a\.b.c`: {"a.b", "c"},
		"": nil, ".": nil, "a..b": nil, "a.": nil, "a[x]": nil, "a[-1]": nil, `a."b`: nil, "a[0]b": nil,
	} {
		got, err := ParsePath(text)
		if again, _ := ParsePath(got.String()); !slices.Equal(got, want) || (err != nil) != (want == nil) || !slices.Equal(again, want) {
			t.Errorf("%q: got %#v, %v", text, got, err)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	var files [][]byte
	size := 0
	for _, data := range sharedFiles(b, "corpus", "*.y*ml") {
		if _, err := Parse(data); err == nil {
			files, size = append(files, data), size+len(data)
		}
	}
	for name, read := range map[string]func([]byte) error{
		"yamldoc": func(data []byte) error { _, err := Parse(data); return err },
		"library": func(data []byte) (err error) {
			for decoder := yaml.NewDecoder(bytes.NewReader(data)); err == nil; {
				err = decoder.Decode(new(yaml.Node))
			}
			return err
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(size))
			for b.Loop() {
				for _, data := range files {
					if err := read(data); err != nil && !errors.Is(err, io.EOF) && !bytes.Contains(data, []byte("{{")) {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
