package profile

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

// Profile is a folder, and the signals in its DETECTION.md.
type Profile struct {
	Folder
	language    string
	programming bool

	paths     []string // folder names, in lower case
	never     globs
	filenames []filenameSignal
	contents  []contentSignal
}

type filenameSignal struct {
	names globs
	// under names a folder somewhere above the file. beside names a file that
	// lies next to that folder, or else next to the file.
	under, beside []string
	language      string
}

type contentSignal struct {
	in globs
	// lines must all match within one block.
	lines    []linePattern
	language string
}

// linePattern is the text that a line starts with, or else an expression.
type linePattern struct {
	text       string
	expression *regexp.Regexp
}

var signalSections = []string{"Path signals", "Filename signals", "Content signals"}

// Load reads the signals of each folder, and leaves out those with mistakes.
func Load(folders []Folder) ([]*Profile, []error) {
	var profiles []*Profile
	var all []error
	for _, folder := range folders {
		p, errs := folder.load()
		if all = append(all, errs...); len(errs) == 0 {
			profiles = append(profiles, p)
		}
	}
	return profiles, all
}

func (f Folder) load() (*Profile, []error) {
	page, err := f.read(detectionFile)
	if err != nil {
		return nil, []error{err}
	}
	p := &Profile{Folder: f}
	p.readLanguage(page)
	items, headings := outline(page)
	var errs []error
	for i, add := range []func(string) error{p.addPath, p.addFilename, p.addContent} {
		heading := strings.ToLower(signalSections[i])
		if !slices.Contains(headings, heading) {
			errs = append(errs, f.errorf(detectionFile, 1, "the section \"## %s\" is missing; it may be empty", signalSections[i]))
		}
		for _, item := range items {
			if item.heading != heading || strings.HasPrefix(strings.ToLower(strings.TrimLeft(item.text, "_*(")), "none") {
				continue
			}
			if err := add(item.text); err != nil {
				errs = append(errs, f.errorf(detectionFile, item.line, "%v", err))
			}
		}
	}
	if len(errs) == 0 && len(p.filenames)+len(p.contents) == 0 {
		errs = append(errs, f.errorf(detectionFile, 1, "with no filename or content signal, the profile could never apply"))
	}
	return p, errs
}

func (p *Profile) readLanguage(page string) {
	name := []rune(p.Name)
	name[0] = unicode.ToUpper(name[0])
	p.language = string(name)
	for _, line := range prose(page) {
		if label, value, _ := strings.Cut(line, ":"); label == "Language" || label == "Programming language" {
			p.language, p.programming = cmp.Or(strings.Trim(value, " `"), p.language), label != "Language"
		}
	}
}

var (
	errNoSignal = errors.New("a signal needs a name or pattern in backticks")
	and         = []string{"and"}
)

func (p *Profile) addPath(text string) error {
	s, err := readSentence(text, nil, and)
	if err != nil || len(s) == 0 {
		return cmp.Or(err, errNoSignal)
	}
	for _, folder := range s[""] {
		p.paths = append(p.paths, strings.ToLower(strings.Trim(folder, "/")))
	}
	return nil
}

func (p *Profile) addFilename(text string) error {
	s, err := readSentence(text, []string{"under", "beside", "as", "never"}, and)
	if err != nil || len(s[""])+len(s["never"]) == 0 {
		return cmp.Or(err, errNoSignal)
	}
	if p.never = append(p.never, s["never"]...); len(s[""]) > 0 {
		p.filenames = append(p.filenames, filenameSignal{s[""], s["under"], s["beside"], p.languageOf(s)})
	}
	return globs(slices.Concat(s[""], s["never"])).check()
}

func (p *Profile) addContent(text string) error {
	s, err := readSentence(text, []string{"matching", "in", "as"}, and)
	if err != nil || len(s[""])+len(s["matching"]) == 0 {
		return cmp.Or(err, errNoSignal)
	}
	signal := contentSignal{in: s["in"], language: p.languageOf(s)}
	for _, start := range s[""] {
		signal.lines = append(signal.lines, linePattern{text: start})
	}
	for _, pattern := range s["matching"] {
		expression, err := regexp.Compile(pattern)
		if err != nil {
			return err
		}
		signal.lines = append(signal.lines, linePattern{pattern, expression})
	}
	if lines, _, _ := strings.Cut(codeSpan.ReplaceAllString(text, "`"), " in "); len(signal.lines) > 1 && strings.Contains(lines, " or `") {
		return errors.New("the lines of a content signal must all be there; give each alternative an item of its own")
	}
	p.contents = append(p.contents, signal)
	return signal.in.check()
}

func (p *Profile) languageOf(s sentence) string {
	if named := s["as"]; len(named) > 0 {
		return named[0]
	}
	return p.language
}

// globs match the end of a path. One such as .tf also stands for *.tf.
type globs []string

func (g globs) check() error {
	for _, glob := range g {
		if !doublestar.ValidatePattern(glob) {
			return fmt.Errorf("%q is not a valid glob", glob)
		}
	}
	return nil
}

// find returns the first glob that matches, or "".
func (g globs) find(path string) string {
	name := filepath.Base(path)
	for _, glob := range g {
		if glob[0] == '.' && strings.HasSuffix(name, glob) || doublestar.MatchUnvalidated(glob, name) ||
			strings.Contains(glob, "/") && doublestar.MatchUnvalidated("**/"+glob, path) {
			return glob
		}
	}
	return ""
}
