package yamldoc

import (
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

type edit func(*File) (*File, error)

func inFirst(path string) Path {
	parsed, err := ParsePath(path)
	if err != nil {
		panic(err)
	}
	return Path{0}.Join(parsed...)
}

func set(value string, paths ...string) edit {
	var changes []Change
	for _, path := range paths {
		changes = append(changes, Change{inFirst(path), value})
	}
	return func(f *File) (*File, error) { return f.Set(changes...) }
}

func remove(path string) edit {
	return func(f *File) (*File, error) { return f.Remove(inFirst(path)) }
}

func push(path string) edit {
	return func(f *File) (*File, error) { return f.Append(inFirst(path), "z") }
}

func pushMapping(path string) edit {
	return func(f *File) (*File, error) { return f.AppendMapping(inFirst(path), Field{"k", "v"}, Field{"t", "1"}) }
}

var editCases = []struct {
	why, in string
	edit    edit
	want    string
}{
	{"spacing and comment stay", "a:   x  # c\n", set("z", "a"), "a:   z  # c\n"},
	{"single quotes stay", "a: 'x'\n", set("it's", "a"), "a: 'it''s'\n"},
	{"a number that should be a string", "a: 1.10\n", set("1.10", "a"), "a: \"1.10\"\n"},
	{"a version stays plain", "a: 1.2.3\n", set("1.2.4", "a"), "a: 1.2.4\n"},
	{"left out, with a comment", "a: # c\nb: 1\n", set("z", "a"), "a: z # c\nb: 1\n"},
	{"anchor and tag stay", "a: &x !!str v\n", set("z", "a"), "a: &x !!str z\n"},
	{"flow key with no colon", "{a, b: 1}\n", set("z", "a"), "{a: z, b: 1}\n"},
	{"markers and empty documents", "---\na: x\n...\n---\n---\n", set("z", "a"), "---\na: z\n...\n---\n---\n"},
	{"literal keeps its other lines", "a: | # c\n  p\n  \n  q\nb: 1\n", set("p\n\nr\ns\n", "a"), "a: | # c\n  p\n  \n  r\n  s\nb: 1\n"},
	{"folded", "a: >-\n  p\n", set("z", "a"), "a: >-\n  z\n"},
	{"a header that no longer fits", "a: | # c\n  p\nb: 1\n", set("z", "a"), "a: \"z\" # c\nb: 1\n"},
	{"one use of an alias", "a: &x p\nb: *x\n", set("z", "b"), "a: &x p\nb: z\n"},
	{"every use of an anchor", "a: &x p\nb: *x\n", set("z", "b", "a"), "a: &x z\nb: *x\n"},
	{"inherited key", "a: &x {k: p}\nb:\n  <<: *x\n", set("z", "b.k"), "a: &x {k: p}\nb:\n  <<: *x\n  k: z\n"},
	{"overridden key is not shared", "a: &x {k: p}\nb: {<<: *x, k: q}\n", set("z", "a.k"), "a: &x {k: z}\nb: {<<: *x, k: q}\n"},
	{"new keys indent like the rest", "a:\n    b: 1\n", set("z", "c.d"), "a:\n    b: 1\nc:\n    d: z\n"},
	{"add in an item", "- a: 1 # c\n- b: 1\n", set("z", "[0].k"), "- a: 1 # c\n  k: z\n- b: 1\n"},
	{"add after a kept blank line", "a: |+\n  p\n\n# c\n", set("z", "k"), "a: |+\n  p\n\nk: z\n# c\n"},
	{"add under a null", "a: ~ # c\n", set("z", "a.k"), "a: # c\n  k: z\n"},
	{"JSON stays JSON", "{\n  \"a\": 1\n}\n", set("z", "k"), "{\n  \"a\": 1,\n  \"k\": \"z\"\n}\n"},
	{"new list", "a:\n  - p\n  # - q\n", pushMapping("b"), "a:\n  - p\n  # - q\nb:\n  - k: v\n    t: \"1\"\n"},
	{"wide dashes", "a:\n-   p\nb: 1\n", pushMapping("a"), "a:\n-   p\n-   k: v\n    t: \"1\"\nb: 1\n"},
	{"empty flow list", "a: []\n", pushMapping("a"), "a: [{k: v, t: \"1\"}]\n"},
	{"trailing comma, bracket not indented", "a: [\n  p, # c\n]\n", push("a"), "a: [\n  p, # c\n  z,\n]\n"},
	{"remove keeps comments above", "a: 1\n# c\nb: 2 # d\n", remove("b"), "a: 1\n# c\n"},
	{"remove after a dash", "- a: 1\n  b: 2\n", remove("[0].a"), "- b: 2\n"},
	{"remove after a dash, above a comment", "- a: 1\n  # c\n  b: 2\n", remove("[0].a"), "-\n  # c\n  b: 2\n"},
	{"remove the only key", "a:\n  b: 1\n", remove("a.b"), "a:\n  {}\n"},
	{"remove first in flow", "{ a: 1, b: 2 }\n", remove("a"), "{ b: 2 }\n"},
	{"remove last in flow", "{ a: 1, b: 2 }\n", remove("b"), "{ a: 1 }\n"},
	{"remove a flow line", "{\n  a: 1, # c\n  b: 2\n}\n", remove("b"), "{\n  a: 1 # c\n}\n"},
	{"remove what is absent", "a: 1\n", remove("b"), "a: 1\n"},
}

func TestEdits(t *testing.T) {
	crlf := func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }
	for form, save := range map[string]func(string) string{
		"LF":               func(s string) string { return s },
		"CRLF":             crlf,
		"BOM":              func(s string) string { return "\ufeff" + s },
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"UTF-16LE":         func(s string) string { return string(encoding{"\xff\xfe", binary.LittleEndian}.encode(crlf(s))) },
		"UTF-16BE":         func(s string) string { return string(encoding{utf16: binary.BigEndian}.encode(s)) },
	} {
		for _, tc := range editCases {
			if got, err := tc.edit(mustParse(t, save(tc.in))); err != nil {
				t.Errorf("%s, %s: %v", tc.why, form, err)
			} else if string(got.Bytes()) != save(tc.want) {
				t.Errorf("%s, %s: got %q", tc.why, form, got.Text)
			}
		}
	}
}

func TestBlockScalarAtTheEndOfAFileKeepsItsValue(t *testing.T) {
	if got, err := set("z", "k")(mustParse(t, "a: 1\nb: |\n  p")); err != nil || got.Text != "a: 1\nk: z\nb: |\n  p" {
		t.Errorf("adding: %+v, %v", got, err)
	}
	if got, err := remove("k")(mustParse(t, "b: |\n  p\nk: z")); err != nil || got.Text != "b: |\n  p\n" {
		t.Errorf("removing: %+v, %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	for _, tc := range []struct {
		in   string
		edit edit
		want string
	}{
		{"a: &x p\nb: *x\n", set("z", "a"), "1:4: cannot edit what the anchor &x shares without changing .b too"},
		{"a: &x {k: p}\nb: *x\n", set("z", "b.k"), "the anchor &x shares without changing .a.k too"},
		{"a: &x {k: p}\nb: {<<: *x}\n", set("z", "a.new"), "the anchor &x shares without changing .b too"},
		{"a: &x {k: p}\nb: {<<: *x}\n", remove("b.k"), "a merge key"},
		{"a: 1\na: 2\n", set("z", "a"), `2:1: the key "a" is written twice`},
		{"a: [1]\n", set("z", "a"), "not a single value"},
		{"a: [1]\n", set("z", "a[3]"), "is missing"},
		{"a: 1\n", set("z", "a.b"), "holds something else"},
		{"a: !Ref b\n", set("z", "a"), "the tag !Ref"},
		{"a: 1\n", push("a"), "not a list"},
		{"a: 1\n", set("\xff", "a"), "not valid UTF-8"},
	} {
		if _, err := tc.edit(mustParse(t, tc.in)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%q: got %v, want %s", tc.in, err, tc.want)
		}
	}
}

func TestWhatSomeReaderWouldRetypeIsQuoted(t *testing.T) {
	for _, value := range strings.Fields("1 1.10 1. .5 1e3 1234e56 0755 0o7 0x1F 0b1 1_000 12:30 y No ON null ~ .inf .NaN = << 2024-01-02 2024-01-02T03:04:05Z") {
		if got, err := set(value, "a")(mustParse(t, "a: x")); err != nil || got.Text != `a: "`+value+`"` {
			t.Errorf("%s: %+v, %v", value, got, err)
		}
	}
}

func TestAnyStringSurvivesInAnyPlace(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := append(strings.Fields(`a 1 0 . e _ - : # ' " \ , [ } & * ! | % ? --- é 😀 no`), " ", "\n", "\t", "\r", "\x00", "\u0085", "\u2028", "\ufeff")
	places := []string{"a: x\nb: w\n", "a: 'x'\nb: w", "{a: x, b: w}", "a:\nb: w\n", "b: w\n", "a: |-\n  x\nb: w\n", "a: >-\n  x\nb: w\n"}
	for range 3000 {
		value := ""
		for range random.IntN(5) {
			value += pieces[random.IntN(len(pieces))]
		}
		place := places[random.IntN(len(places))]
		edited, err := set(value, "a")(mustParse(t, place))
		if err != nil {
			t.Fatalf("%q in %q: %v", value, place, err)
		}
		var got map[string]any
		if err := yaml.Unmarshal(edited.Bytes(), &got); err != nil || len(got) != 2 || got["a"] != value || got["b"] != "w" {
			t.Fatalf("%q: %q reads as %v, %v", value, edited.Text, got, err)
		}
	}
}
