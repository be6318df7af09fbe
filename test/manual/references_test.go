package manual_test

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestLinksResolve(t *testing.T) {
	t.Parallel()
	pages, anchors := manual(t), map[string]map[string]bool{}
	for _, p := range pages {
		anchors[p.name] = p.anchors()
	}
	for _, p := range pages {
		for _, link := range p.links() {
			file, anchor, _ := strings.Cut(link, "#")
			target := p.name
			if file != "" {
				target = path.Join(path.Dir(p.name), file)
			}
			if _, err := fs.Stat(checkout(t), target); err != nil {
				t.Errorf("%s links to %s: %v", p.name, link, err)
			} else if anchor != "" && !anchors[target][anchor] {
				t.Errorf("%s links to %s, and %s has no such heading", p.name, link, target)
			}
		}
	}
}

func TestIndexesAreComplete(t *testing.T) {
	t.Parallel()
	const index = "docs/README.md"
	pages := readPage(t, index).links()
	for _, name := range files(t, ".md", "docs") {
		if name != index && !slices.Contains(pages, strings.TrimPrefix(name, "docs/")) {
			t.Errorf("%s does not list %s", index, name)
		}
	}
	examples := readPage(t, "examples/README.md").links()
	for _, name := range files(t, ".yaml", "examples") {
		if !slices.ContainsFunc(examples, func(link string) bool { return strings.HasPrefix(name+"/", "examples/"+link+"/") }) {
			t.Errorf("examples/README.md does not list %s", name)
		}
	}
}

func TestEachKindHasAPage(t *testing.T) {
	t.Parallel()
	var want []string
	for _, crd := range files(t, ".yaml", "charts/sluice/crds", "charts/kpssh/crds") {
		kind := captures(`(?m)^    kind: (\w+)$`, read(t, crd))[0]
		name := "docs/kinds/" + strings.ToLower(kind) + ".md"
		if want = append(want, name); !strings.HasPrefix(read(t, name), "# "+kind+"\n") {
			t.Errorf("%s is not about %s", name, kind)
		}
	}
	for _, name := range files(t, ".md", "docs/kinds") {
		if !slices.Contains(want, name) {
			t.Errorf("%s is about a kind that does not exist", name)
		}
	}
}

func TestArchitectureNamesEveryPackage(t *testing.T) {
	t.Parallel()
	text := read(t, "docs/architecture.md")
	for _, dir := range []string{"cmd", "internal", "internal/manifest"} {
		entries, err := fs.ReadDir(checkout(t), dir)
		must(t, err)
		for _, entry := range entries {
			if entry.IsDir() && !strings.Contains(text, entry.Name()+"`") {
				t.Errorf("docs/architecture.md leaves out %s/%s", dir, entry.Name())
			}
		}
	}
}

// TestCommandsExist covers the commands that no test runs. It goes by
// docs/cli.md, which is generated from the program.
func TestCommandsExist(t *testing.T) {
	t.Parallel()
	entries := strings.Split(read(t, "docs/cli.md"), "\n### ")
	common, known := entries[0]+" --help", map[string]string{"sluice completion": ""}
	for _, entry := range entries[1:] {
		name, _, _ := strings.Cut(entry, "\n")
		for _, name := range append(captures("Also written `(.*?)`", entry), name) {
			// An entry's own examples prove nothing about its flags.
			known[name] = strings.Join(captures(`(?m)^(\| .*)$`, entry), "\n")
		}
	}
	for _, p := range manual(t) {
		for _, line := range mentions(p) {
			words := append(strings.Fields(line), "")
			flags, found := known[strings.Join(words[:2], " ")]
			if !found {
				flags, found = known[strings.Join(words[:3], " ")]
			}
			if !found {
				t.Errorf("%s: there is no command %q", p.name, line)
				continue
			}
			for _, flag := range captures(` (--?[a-z][a-z-]*)`, line) {
				if !slices.Contains(captures("[` ](--?[a-z][a-z-]*)", flags+common), flag) {
					t.Errorf("%s: %q has no flag %s", p.name, line, flag)
				}
			}
		}
	}
}

var (
	invocation = `(?m)(?:^|\| )(sluice [a-z][^|#;&>\n]*)`
	// ellipsis stands for a choice of subcommands.
	ellipsis = regexp.MustCompile(` \.\.\.$`)
)

// mentions returns the calls of sluice in a page's scripts and inline code.
func mentions(p page) (lines []string) {
	code := inlineCode.FindAllString(p.prose, -1)
	for i, span := range code {
		code[i] = strings.Join(strings.Fields(strings.Trim(span, "`")), " ")
	}
	for _, c := range p.commands() {
		code = append(code, strings.ReplaceAll(c.script, "\\\n", " "))
	}
	return slices.DeleteFunc(captures(invocation, strings.Join(code, "\n")), ellipsis.MatchString)
}
