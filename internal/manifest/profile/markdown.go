package profile

import (
	"fmt"
	"iter"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// prose yields the lines of a page that are outside fenced code, by number.
func prose(page string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number, fence := 0, ""
		for line := range strings.SplitSeq(page, "\n") {
			number++
			switch text := strings.TrimSpace(line); {
			case fence != "":
				if strings.HasPrefix(text, fence) {
					fence = ""
				}
			case strings.HasPrefix(text, "```"), strings.HasPrefix(text, "~~~"):
				fence = text[:3]
			case !yield(number, line):
				return
			}
		}
	}
}

// item is a list item, with its lines joined.
type item struct {
	line    int
	heading string // the nearest above it, in lower case
	text    string
}

var listMarker = regexp.MustCompile(`^\s*([-*+]|\d+\.)\s+`)

// outline returns a page's list items, and its headings of the second level.
func outline(page string) (items []item, headings []string) {
	heading, open := "", false
	for number, line := range prose(page) {
		marker := listMarker.FindString(line)
		text := strings.TrimSpace(line[len(marker):])
		switch title, isHeading := strings.CutPrefix(line, "## "); {
		case isHeading:
			heading, open = strings.ToLower(strings.TrimSpace(title)), false
			headings = append(headings, heading)
		case text == "" || line[0] == '#':
			open = false
		case marker != "" && (!open || !startsCondition(text)):
			items, open = append(items, item{number, heading, text}), true
		case open:
			items[len(items)-1].text += " " + text
		}
	}
	return items, headings
}

var (
	codeSpan = regexp.MustCompile("`[^`]*`")
	link     = regexp.MustCompile(`\[[^\]]*\]\(\s*(?:<([^>]*)>|([^)\s]+))[^)]*\)`)
)

// links returns the files that text in a folder links to, as paths in the profile.
func links(text, folder string) []string {
	var files []string
	for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(text, ""), -1) {
		target := match[1] + match[2]
		if parsed, err := url.Parse(target); err == nil {
			if target = parsed.Path; parsed.Scheme != "" || target == "" {
				continue
			}
		}
		files = append(files, path.Join(folder, target))
	}
	return files
}

// sentence is the code spans of a rule, under the keyword that each follows.
// Those before any keyword are under "".
type sentence map[string][]string

var (
	token   = regexp.MustCompile("`[^`]+`|[\\pL]+|[^\\s,*_]")
	fillers = []string{"a", "an", "any", "the", "is", "of", "one", "or", "named", "file", "files", "folder"}
)

// readSentence reads up to a remark, which begins at punctuation or where no
// code span is left. A word that it does not know is refused, and not skipped:
// it could reverse the meaning.
func readSentence(text string, keywords, joiners []string) (sentence, error) {
	s, keyword := sentence{}, ""
	tokens := token.FindAllString(text, -1)
	for i, t := range tokens {
		switch word := strings.ToLower(t); {
		case isSpan(t):
			s[keyword] = append(s[keyword], t[1:len(t)-1])
		case slices.Contains(keywords, word):
			keyword = word
		case slices.Contains(fillers, word), slices.Contains(joiners, word):
		case strings.Contains("—–-:;.(", word), !slices.ContainsFunc(tokens[i:], isSpan):
			return s, nil
		default:
			return nil, fmt.Errorf("cannot read %q here; %sa remark goes after a colon or a dash", t, offer(keywords))
		}
	}
	return s, nil
}

func isSpan(token string) bool { return len(token) > 2 && token[0] == '`' }

func offer(keywords []string) string {
	if len(keywords) == 0 {
		return ""
	}
	return "the keywords are " + strings.Join(keywords, ", ") + ", and "
}
