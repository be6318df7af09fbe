package manual_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// page is a Markdown file, taken apart.
type page struct {
	name string
	// prose is all that is outside the blocks.
	prose  string
	blocks []block
}

// block is fenced code.
type block struct {
	// place is FILE:LINE.
	place, language, text string
}

var fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func readPage(t *testing.T, name string) page {
	t.Helper()
	text := read(t, name)
	p := page{name: name, prose: fence.ReplaceAllString(text, "")}
	for _, at := range fence.FindAllStringSubmatchIndex(text, -1) {
		place := fmt.Sprintf("%s:%d", name, 1+strings.Count(text[:at[0]], "\n"))
		p.blocks = append(p.blocks, block{place: place, language: text[at[2]:at[3]], text: text[at[4]:at[5]]})
	}
	return p
}

// manual returns every page.
func manual(t *testing.T) (pages []page) {
	t.Helper()
	for _, name := range files(t, ".md", "README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs", "examples") {
		pages = append(pages, readPage(t, name))
	}
	return pages
}

// command is a block of sh, with the block of text after it, if there is one, as its output.
type command struct{ place, script, output string }

func (p page) commands() (found []command) {
	for i, b := range p.blocks {
		if b.language != "sh" {
			continue
		}
		c := command{place: b.place, script: b.text}
		if i+1 < len(p.blocks) && p.blocks[i+1].language == "text" {
			c.output = p.blocks[i+1].text
		}
		found = append(found, c)
	}
	return found
}

// anchors returns the IDs that GitHub gives to the page's headings.
func (p page) anchors() map[string]bool {
	anchors, punctuation := map[string]bool{}, regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range captures(`(?m)^#+ (.*)$`, p.prose) {
		base := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
		anchor := base
		for n := 1; anchors[anchor]; n++ {
			anchor = fmt.Sprintf("%s-%d", base, n)
		}
		anchors[anchor] = true
	}
	return anchors
}

var inlineCode = regexp.MustCompile("(?s)``.+?``|`[^`]+`")

// links returns the targets of the page's links and images, but for those on other sites.
func (p page) links() []string {
	return captures(`\]\(([^):]+)\)`, inlineCode.ReplaceAllString(p.prose, ""))
}

// captures returns the first group of each match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
