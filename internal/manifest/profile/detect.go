package profile

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-cd/sluice/internal/manifest/source"
)

// contentLimit is how much of a file a content signal sees.
const contentLimit = 16 << 10

// Detection is the profiles that apply to some files.
type Detection struct {
	// Language is the programming language of the most files. If there is none,
	// it is the commonest language of the other profiles, or else empty.
	Language string  `json:"language"`
	Profiles []Match `json:"profiles"`

	files Files
}

// Match is a profile that applies.
type Match struct {
	Profile     string   `json:"profile"`
	TriggeredBy []string `json:"triggered_by"`
	Files       []string `json:"files"`
	// Paths are the path signals that its files also meet. They trigger nothing.
	Paths []string `json:"-"`

	folder    Folder
	languages map[string]int // the number of files in each
}

// Detect tries every profile on every file. It reads a file only if its name
// leaves a profile undecided, and carries on past one that it cannot read.
func Detect(profiles []*Profile, files Files) (*Detection, []error) {
	d := detector{present: map[string]bool{}}
	d.wd, _ = os.Getwd() // Without it, only the folders that a path spells out are seen.
	// A file that a change deletes was beside the others too.
	for _, path := range files.paths {
		d.present[d.absolute(path)] = true
	}
	matches := make([]Match, len(profiles))
	var errs []error
	for _, path := range files.paths {
		start := sync.OnceValue(func() string {
			content, err := files.read(path, contentLimit)
			if err != nil {
				errs = append(errs, &source.Error{Path: path, Err: err})
			}
			return decode(content)
		})
		for i, p := range profiles {
			if trigger, language := d.try(p, path, start); trigger != "" {
				matches[i].add(p, path, trigger, language)
			}
		}
	}
	found := &Detection{Profiles: []Match{}, files: files}
	languages := map[bool]map[string]int{true: {}, false: {}}
	for i, match := range matches {
		if len(match.Files) > 0 {
			found.Profiles = append(found.Profiles, match)
		}
		for language, count := range match.languages {
			languages[profiles[i].programming][language] += count
		}
	}
	found.Language = cmp.Or(commonest(languages[true]), commonest(languages[false]))
	return found, errs
}

func (m *Match) add(p *Profile, path, trigger, language string) {
	if m.languages == nil {
		m.Profile, m.folder, m.languages = p.Name, p.Folder, map[string]int{}
	}
	m.Files, m.TriggeredBy = append(m.Files, path), appendNew(m.TriggeredBy, trigger)
	m.languages[language]++
	for _, folder := range p.paths {
		if strings.Contains("/"+strings.ToLower(path), "/"+folder+"/") {
			m.Paths = appendNew(m.Paths, folder+"/")
		}
	}
}

func appendNew(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}

// commonest settles a tie by the alphabet.
func commonest(counts map[string]int) (winner string) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] > counts[winner] {
			winner = name
		}
	}
	return winner
}

type detector struct {
	wd      string
	present map[string]bool // whether there is a file at an absolute path
}

func (d *detector) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(d.wd, path)
}

// try returns the first signal of a profile that a file meets, in words.
func (d *detector) try(p *Profile, path string, start func() string) (trigger, language string) {
	if p.never.find(path) != "" {
		return "", ""
	}
	for _, s := range p.filenames {
		if glob := s.names.find(path); glob != "" && d.placed(s, filepath.Dir(d.absolute(path))) {
			return "filename: " + glob + phrase("under", s.under) + phrase("beside", s.beside), s.language
		}
	}
	for _, s := range p.contents {
		if len(s.in) > 0 && s.in.find(path) == "" {
			continue
		}
		if block := s.block(start()); block > 0 {
			return fmt.Sprintf("content: %s in block %d", s, block), s.language
		}
	}
	return "", ""
}

func phrase(keyword string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return " " + keyword + " " + strings.Join(names, " or ")
}

// placed reports whether a file in dir lies where a signal wants it.
func (d *detector) placed(s filenameSignal, dir string) bool {
	if len(s.under) == 0 {
		return d.holds(dir, s.beside)
	}
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		named := slices.ContainsFunc(s.under, func(name string) bool { return strings.Trim(name, "/") == filepath.Base(dir) })
		if named && d.holds(parent, s.beside) {
			return true
		}
	}
	return false
}

func (d *detector) holds(dir string, names []string) bool {
	return len(names) == 0 || slices.ContainsFunc(names, func(name string) bool {
		path := filepath.Join(dir, name)
		if _, known := d.present[path]; !known {
			d.present[path] = exists(path)
		}
		return d.present[path]
	})
}

// block returns the number of the first block that has all the signal's lines,
// or 0. Blocks are counted as YAML counts documents.
func (s contentSignal) block(text string) int {
	number, begun, seen := 1, false, make([]bool, len(s.lines))
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if rest, marked := strings.CutPrefix(line, "---"); marked && (rest == "" || rest[0] <= ' ') {
			if begun {
				number++
			}
			begun = true
			clear(seen)
			continue
		}
		if content := strings.TrimSpace(line); content != "" && content[0] != '#' && content[0] != '%' {
			begun = true
		}
		for i, pattern := range s.lines {
			seen[i] = seen[i] || pattern.matches(line)
		}
		if !slices.Contains(seen, false) {
			return number
		}
	}
	return 0
}

func (p linePattern) matches(line string) bool {
	if p.expression != nil {
		return p.expression.MatchString(line)
	}
	return strings.HasPrefix(line, p.text)
}

// String names the signal's lines, as in apiVersion+kind.
func (s contentSignal) String() string {
	names := make([]string, len(s.lines))
	for i, pattern := range s.lines {
		names[i] = strings.TrimRight(pattern.text, ": ")
	}
	return strings.Join(names, "+")
}
