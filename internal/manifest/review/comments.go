package review

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/review/checks"
	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

const ignoreMark = "sluice:ignore"

var ignoreComment = regexp.MustCompile(`(?:^|\s)#\s*` + ignoreMark + `(?:\s+(\S+))?(\s+\S)?`)

// comment is a sluice:ignore comment, and the lines that it covers.
type comment struct {
	check       string
	reasoned    bool
	place       world.Place
	first, last int
}

// comments holds the comments of each file.
type comments map[string][]comment

// read takes in the files that are new to it.
func (all comments) read(texts map[string]string) {
	for file, text := range texts {
		if _, seen := all[file]; seen {
			continue
		}
		if all[file] = nil; !strings.Contains(text, ignoreMark) {
			continue
		}
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			if !strings.Contains(line, ignoreMark) {
				continue
			}
			if found := ignoreComment.FindStringSubmatch(line); found != nil {
				first, last := reach(lines, i)
				place := world.Place{File: file, Line: i + 1, Column: strings.Index(line, ignoreMark) + 1}
				all[file] = append(all[file], comment{strings.TrimSuffix(found[1], ":"), found[2] != "", place, first + 1, last + 1})
			}
		}
	}
}

// reach returns the lines that a comment covers: its own if it follows code,
// the whole document if it is at the top of one, and otherwise the next with code.
func reach(lines []string, at int) (first, last int) {
	isCode := func(line string) bool {
		line = strings.TrimSpace(line)
		return line != "" && line[0] != '#'
	}
	isMarker := func(line string) bool { return strings.HasPrefix(line, "---") }
	if isCode(lines[at]) && !isMarker(lines[at]) {
		return at, at
	}
	above := at
	for above >= 0 && !isCode(lines[above]) {
		above--
	}
	first = at + 1
	for first < len(lines) && (!isCode(lines[first]) || isMarker(lines[first])) {
		first++
	}
	if last = first; above < 0 || isMarker(lines[above]) {
		for last+1 < len(lines) && !isMarker(lines[last+1]) {
			last++
		}
	}
	return first, last
}

func (all comments) silence(hit checks.Hit) bool {
	return slices.ContainsFunc(all[hit.Place.File], func(c comment) bool {
		return c.check == hit.Check.ID && c.first <= hit.Place.Line && hit.Place.Line <= c.last
	})
}

// faults reports the comments that name no check or give no reason.
func (all comments) faults(known []*checks.Check) []checks.Hit {
	var hits []checks.Hit
	check := checks.Find(checks.IgnoreCheck)
	for _, inFile := range all {
		for _, c := range inFile {
			hit := checks.Hit{Check: check, Severity: check.Severity, Place: c.place, About: c.check}
			switch {
			case !slices.ContainsFunc(known, func(k *checks.Check) bool { return k.ID == c.check }):
				hit.Message = checks.NoSuch(c.check)
			case !c.reasoned:
				hit.Message = "the comment gives no reason to ignore " + c.check
			default:
				continue
			}
			hits = append(hits, hit)
		}
	}
	return hits
}
