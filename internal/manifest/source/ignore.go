package source

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Pattern is a glob in the syntax of .gitignore.
type Pattern struct {
	glob                       string
	negated, folders, anchored bool
}

// ParsePattern reads a glob, and reports whether it is well formed.
func ParsePattern(text string) (Pattern, bool) {
	var p Pattern
	text, p.negated = strings.CutPrefix(text, "!")
	text, p.folders = strings.CutSuffix(text, "/")
	p.anchored = strings.Contains(text, "/")
	p.glob = strings.TrimPrefix(text, "/")
	// To git, a/** is what lies in a, and not a itself.
	if strings.HasSuffix(p.glob, "/**") {
		p.glob += "/*"
	}
	return p, p.glob != "" && doublestar.ValidatePattern(p.glob)
}

func (p Pattern) matches(path string, folder bool) bool {
	if !p.anchored {
		path = path[strings.LastIndexByte(path, '/')+1:]
	}
	return (folder || !p.folders) && doublestar.MatchUnvalidated(p.glob, path)
}

// Patterns is a list in which the last match decides.
type Patterns []Pattern

// Match reports whether the patterns take in a file or a folder above it. The
// path is relative to the folder that the patterns were written for.
func (ps Patterns) Match(path string) bool {
	for i := range len(path) {
		if path[i] != '/' {
			continue
		}
		if ignored, _ := ps.decide(path[:i], true); ignored {
			return true
		}
	}
	ignored, _ := ps.decide(path, false)
	return ignored
}

func (ps Patterns) decide(path string, folder bool) (ignored, decided bool) {
	for _, p := range slices.Backward(ps) {
		if p.matches(path, folder) {
			return !p.negated, true
		}
	}
	return false, false
}

// ignoreRules are the ignore files in force in a folder, outermost first.
type ignoreRules []ignoreFile

type ignoreFile struct {
	prefix   string // its folder and a separator
	patterns Patterns
}

// literalBraces undoes the one thing that doublestar knows and git does not.
var literalBraces = strings.NewReplacer(`\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)

// with adds an ignore file. Like git, it passes over what it cannot read.
func (r ignoreRules) with(dir, name string) ignoreRules {
	path := filepath.Join(dir, name)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return r
	}
	content, err := Read(path)
	if err != nil {
		return r
	}
	return append(slices.Clip(r), ignoreFile{strings.TrimSuffix(dir, "/") + "/", ParsePatterns(string(content))})
}

// ParsePatterns reads the text of a .gitignore. Like git, it passes over what is not well formed.
func ParsePatterns(text string) (patterns Patterns) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if line = strings.TrimRight(line, " \r\n"); strings.HasSuffix(line, `\`) {
			line += " "
		}
		if p, ok := ParsePattern(literalBraces.Replace(line)); ok && line[0] != '#' {
			patterns = append(patterns, p)
		}
	}
	return patterns
}

func (r ignoreRules) ignore(path string, folder bool) bool {
	for _, file := range slices.Backward(r) {
		if ignored, decided := file.patterns.decide(strings.TrimPrefix(path, file.prefix), folder); decided {
			return ignored
		}
	}
	return false
}

func repositoryRules(root string) ignoreRules {
	return ignoreRules{}.with(root, ".git/info/exclude")
}

// inheritedRules returns the rules that the folders above dir impose: those up
// to the repository's root or, outside one, up to the working directory.
func inheritedRules(dir, wd string) ignoreRules {
	top, found := Root(dir)
	if !found {
		top, _ = filepath.EvalSymlinks(wd)
	}
	rel, err := filepath.Rel(top, dir)
	if err != nil || rel == "." || !filepath.IsLocal(rel) {
		return nil
	}
	rules := repositoryRules(top)
	for name := range strings.SplitSeq(rel, "/") {
		rules, top = rules.with(top, ".gitignore"), filepath.Join(top, name)
	}
	return rules
}

// Root returns the root of the git repository that holds dir, an absolute path.
func Root(dir string) (root string, found bool) {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
		if dir == filepath.Dir(dir) {
			return "", false
		}
	}
}
