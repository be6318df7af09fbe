package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/review"
)

// maxComment is within the limit of every forge that takes 65,536 characters.
const maxComment = 60_000

// Markdown returns a review as a pull request's comment. The diff may be nil.
// What would make it too long is left out, and counted.
func Markdown(findings []review.Finding, objects int, diff *review.Diff) string {
	var out strings.Builder
	// fits writes a part, unless that takes the comment past a length.
	fits := func(part string, limit int) bool {
		if out.Len()+len(part) > limit {
			return false
		}
		out.WriteString(part)
		return true
	}
	out.WriteString("### Sluice review\n\n" + Tally(findings, objects) + "\n")
	if len(findings) > 0 {
		out.WriteString("\n| | Place | Finding | Check |\n|---|---|---|---|\n")
	}
	room := maxComment
	if diff != nil {
		room /= 3
	}
	for i, f := range slices.SortedStableFunc(slices.Values(findings), func(a, b review.Finding) int { return cmp.Compare(a.Severity, b.Severity) }) {
		row := []string{f.Severity.String(), code(fmt.Sprintf("%s:%d", f.File, f.Line)), code(f.Message), code(f.Check)}
		for i, cell := range row {
			row[i] = strings.ReplaceAll(cell, "|", `\|`)
		}
		if !fits("| "+strings.Join(row, " | ")+" |\n", room) {
			out.WriteString("\n" + Counted(len(findings)-i, "more finding") + " did not fit.\n")
			break
		}
	}
	if diff == nil {
		return out.String()
	}
	out.WriteString("\n### Rendered changes\n\n" + DiffTally(*diff) + "\n")
	left := 0
	for i, line := range diff.Unrendered {
		if i == 0 {
			out.WriteString("\nNot rendered:\n\n")
		}
		if !fits("- "+code(line)+"\n", maxComment/2) {
			left++
		}
	}
	// Every environment is named before any diff takes the room.
	needed := 0
	for _, change := range diff.Changes {
		needed += len(section(change, false))
	}
	for _, change := range diff.Changes {
		needed -= len(section(change, false))
		if !fits(section(change, true), maxComment-needed) {
			fits(section(change, false), maxComment)
			left++
		}
	}
	if left > 0 {
		out.WriteString("\n" + Counted(left, "part") + " did not fit in full. Run `sluice review` with `--diff` to see all.\n")
	}
	return out.String()
}

func section(change review.Change, whole bool) string {
	var names, lines []string
	for _, name := range change.Environments {
		names = append(names, code(name))
	}
	var patch strings.Builder
	for _, o := range change.Objects {
		lines = append(lines, "- "+o.Action+" "+code(o.Object))
		patch.WriteString(o.Diff)
	}
	text := "\n#### " + strings.Join(names, ", ") + "\n\n" + strings.Join(lines, "\n") + "\n"
	if whole {
		fence := "``" + ticks(patch.String())
		text += "\n<details><summary>Diff</summary>\n\n" + fence + "diff\n" + patch.String() + fence + "\n\n</details>\n"
	}
	return text
}

var backticks = regexp.MustCompile("`+")

// ticks returns one backtick more than a text has in a row.
func ticks(text string) string {
	longest := ""
	for _, run := range backticks.FindAllString(text, -1) {
		longest = max(longest, run)
	}
	return longest + "`"
}

// code keeps a text from being read as a link, a mention or markup.
func code(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	if strings.Contains(text, "`") {
		return ticks(text) + " " + text + " " + ticks(text)
	}
	return "`" + text + "`"
}

// Counted returns a number and its noun.
func Counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Tally counts the findings in a sentence.
func Tally(findings []review.Finding, objects int) string {
	if len(findings) == 0 {
		return fmt.Sprintf("No findings in %s.", Counted(objects, "object"))
	}
	var counts [review.P3 + 1]int
	for _, f := range findings {
		counts[f.Severity]++
	}
	var parts []string
	for severity, count := range counts {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, review.Severity(severity)))
		}
	}
	return fmt.Sprintf("%s in %s: %s.", Counted(len(findings), "finding"), Counted(objects, "object"), strings.Join(parts, ", "))
}

// DiffTally counts the changed objects in a sentence.
func DiffTally(diff review.Diff) string {
	if len(diff.Changes) == 0 {
		return "No rendered object changes."
	}
	places, counts := 0, map[string]int{}
	for _, change := range diff.Changes {
		places += len(change.Environments)
		for _, o := range change.Objects {
			counts[o.Action] += len(change.Environments)
		}
	}
	return fmt.Sprintf("%s added, %d changed and %d removed in %s.", Counted(counts["added"], "object"), counts["changed"], counts["removed"], Counted(places, "environment"))
}
