package manifest

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/cli/command"
	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/manifest/review/report"
	"github.com/sluice-cd/sluice/internal/manifest/review/workdir"
	"github.com/sluice-cd/sluice/internal/version"
)

func (r *reviewCommand) print(findings []review.Finding, result review.Result) error {
	var diff *review.Diff
	if r.diff && result.Diff != nil {
		changes, err := result.Diff()
		if err != nil {
			return err
		}
		diff = &changes
	}
	buffer := bufio.NewWriter(r.Out)
	out := &terminal.Stream{Out: buffer, Colour: r.Out.Colour}
	asJSON := &command.Printer{Out: out, Format: command.FormatJSON}
	var err error
	switch r.format {
	case command.FormatJSON:
		err = printJSON(out, findings, diff)
	case "sarif":
		err = asJSON.Print(report.SARIF(findings, version.Get().Version), nil)
	case "github":
		for _, f := range findings {
			out.Printf("%s\n", report.GitHub(f))
		}
	case "markdown":
		for line := range strings.Lines(report.Markdown(findings, result.Objects, diff)) {
			out.Printf("%s\n", strings.TrimSuffix(line, "\n"))
		}
	default:
		if diff != nil {
			printDiff(out, *diff)
		}
		printFindings(out, findings)
		out.Printf("%s\n", report.Tally(findings, result.Objects))
	}
	// A failed write is kept by the stream, and reported on exit.
	_ = buffer.Flush()
	return err
}

// printJSON encodes some findings at a time and joins the lists, since the text of all may be hundreds of megabytes.
func printJSON(out *terminal.Stream, findings []review.Finding, diff *review.Diff) error {
	const some, opening, closing = 1000, "{\n  \"findings\": [\n", "\n  ]\n}\n"
	for start := 0; start == 0 || start < len(findings); start += some {
		end := min(start+some, len(findings))
		part, encoded := report.Findings{Findings: findings[start:end]}, &strings.Builder{}
		if end == len(findings) {
			part.Diff = diff
		}
		if err := (&command.Printer{Out: &terminal.Stream{Out: encoded}, Format: command.FormatJSON}).Print(part, nil); err != nil {
			return err
		}
		text := encoded.String()
		if start > 0 {
			text = strings.TrimPrefix(text, opening)
		}
		if end < len(findings) {
			text = strings.TrimSuffix(text, closing) + ",\n"
		}
		if _, err := io.WriteString(out, text); err != nil {
			return err
		}
	}
	return nil
}

// printFindings groups by checklist and then by check, the most urgent first,
// so that a reason and a fix are said once.
func printFindings(out *terminal.Stream, findings []review.Finding) {
	var checklists []string
	byChecklist, byCheck := map[string][]string{}, map[string][]*review.Finding{}
	for i := range findings {
		f := &findings[i]
		heading := f.Profile + " / " + f.Checklist
		if byChecklist[heading] == nil {
			checklists = append(checklists, heading)
		}
		if byCheck[f.Check] == nil {
			byChecklist[heading] = append(byChecklist[heading], f.Check)
		}
		byCheck[f.Check] = append(byCheck[f.Check], f)
	}
	for _, found := range byCheck {
		slices.SortStableFunc(found, func(a, b *review.Finding) int { return int(a.Severity - b.Severity) })
	}
	styles := map[review.Severity]terminal.Style{review.P0: terminal.Bad, review.P1: terminal.Bad, review.P2: terminal.Caution}
	for _, heading := range checklists {
		out.Printf("%s\n\n", terminal.Strong.Of(heading))
		ids := byChecklist[heading]
		slices.SortStableFunc(ids, func(a, b string) int { return int(byCheck[a][0].Severity - byCheck[b][0].Severity) })
		for _, id := range ids {
			for _, f := range byCheck[id] {
				out.Printf("%s:%d:%d: %s %s [%s]\n", f.File, f.Line, f.Column, styles[f.Severity].Of(f.Severity), f.Message, id)
			}
			first := byCheck[id][0]
			out.Printf("    %s\n", terminal.Faint.Of("Why: "+first.Reason))
			if first.Fix != "" {
				out.Printf("    %s\n", terminal.Faint.Of("Fix: "+first.Fix))
			}
			out.Printf("\n")
		}
	}
}

func (r *reviewCommand) explainCheck() error {
	dir, err := workdir.Open(nil)
	if err != nil {
		return err
	}
	check, err := review.Explain(dir.FS, dir.Here, r.explain)
	if err != nil {
		return withUserPath(dir, err)
	}
	r.Out.Printf("%s (%s, %s / %s)\n\n", terminal.Strong.Of(check.ID), check.Severity, review.Profile, check.Checklist)
	r.Out.Paragraph("Why: ", check.Why)
	if check.Fix != "" {
		r.Out.Paragraph("Fix: ", check.Fix)
	}
	if example := check.Example(); example != "" {
		r.Out.Printf("\nThis fails with its - lines, and passes with its + lines:\n\n")
		r.Out.Paragraph("  ", example)
	}
	return nil
}
