package evidence

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/internal/promotion/convention"
)

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// document builds Markdown, a block at a time.
type document struct{ strings.Builder }

func (d *document) say(format string, args ...any) { _, _ = fmt.Fprintf(d, format+"\n\n", args...) }

// table adds a section, unless it would be empty.
func (d *document) table(title string, header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	d.say("### %s", title)
	line := func(cells []string) string {
		text := "|"
		for _, cell := range cells {
			text += " " + strings.ReplaceAll(cell, "|", `\|`) + " |"
		}
		return text
	}
	lines := []string{line(header), strings.Repeat("|---", len(header)) + "|"}
	for _, row := range rows {
		lines = append(lines, line(row))
	}
	d.say("%s", strings.Join(lines, "\n"))
}

func (d *document) fenced(language, text string) {
	fence := fenceFor(text, 3)
	d.say("%s%s\n%s\n%s", fence, language, strings.TrimSuffix(text, "\n"), fence)
}

var backticks = regexp.MustCompile("`+")

// fenceFor returns more backticks than the text has in a row, and at least so many.
func fenceFor(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// Code returns text as a code span, on one line.
func Code(text string) string {
	// In a table, a backslash before a bar would undo the bar's escape.
	if text = strings.ReplaceAll(convention.OneLine(text), `\|`, `\ |`); text == "" {
		return ""
	}
	fence := fenceFor(text, 1)
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

var plainURL = regexp.MustCompile(`^https?://[\w.:-]+(/[\w./%?=&#+~-]*)?$`)

// link returns a plain web address as a link, and anything else as code.
func link(url string) string {
	if plainURL.MatchString(url) {
		return "<" + url + ">"
	}
	return Code(url)
}
