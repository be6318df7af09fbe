package progress

import (
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/cli/terminal"
)

// Change shows the commits of a change, which may be nil, and the objects that gates have read.
func Change(out *terminal.Stream, indent string, change *v1alpha1.Change) {
	for _, s := range change.Sources() {
		images := strings.Join(s.Images, ", ")
		switch {
		case s.Unknown != "" && images == "":
			out.Printf(indent+"%s: %s\n", terminal.Caution.Of("Changes unknown"), s.Unknown)
		case s.Unknown != "":
			out.Printf(indent+"%s in %s: %s\n", terminal.Caution.Of("Changes unknown"), images, s.Unknown)
		case s.First:
			out.Printf(indent+"This is the first release of %s here.\n", images)
		case len(s.Commits)+int(s.MoreCommits) == 0:
			out.Printf(indent+"No new commits in %s, from %s to %s.\n", images, Commit(s.From), Commit(s.To))
		default:
			out.Printf(indent+"New commits in %s, from %s to %s:\n", images, Commit(s.From), Commit(s.To))
			printCommits(out, indent+"  ", s.Commits, s.MoreCommits)
		}
		if len(s.Dropped)+int(s.MoreDropped) > 0 {
			out.Printf(indent+"%s\n", terminal.Bad.Of("Live now, and taken out by this release:"))
			printCommits(out, indent+"  ", s.Dropped, s.MoreDropped)
		}
	}
	if change == nil || change.Rendered == nil {
		return
	}
	switch rendered := change.Rendered; {
	case rendered.Unknown != "":
		out.Printf(indent+"%s: %s\n", terminal.Caution.Of("The rendered change is unknown"), rendered.Unknown)
	case len(rendered.Objects) == 0:
		out.Printf("%sNo object changes.\n", indent)
	case rendered.OnlyImages:
		out.Printf("%sOnly images change:\n", indent)
	default:
		out.Printf("%sMore than images change:\n", indent)
	}
	for _, o := range change.Rendered.Objects {
		style := terminal.Plain
		if o.Action == v1alpha1.ObjectDelete {
			style = terminal.Bad
		}
		out.Printf(indent+"  %s\n", style.Of(o.String()))
		for _, field := range o.Fields {
			out.Printf(indent+"    %s\n", field)
		}
		printMore(out, indent+"    ", o.More)
	}
	printMore(out, indent+"  ", change.Rendered.More)
}

func printCommits(out *terminal.Stream, indent string, commits []v1alpha1.SourceCommit, more int32) {
	for _, c := range commits {
		out.Printf(indent+"%s %s %s\n", Commit(c.SHA), c.Subject, terminal.Faint.Of("("+c.Author+")"))
	}
	printMore(out, indent, more)
}

func printMore(out *terminal.Stream, indent string, more int32) {
	if more > 0 {
		out.Printf(indent+"and %d more\n", more)
	}
}

// Diff shows a unified diff of users' text.
func Diff(out *terminal.Stream, indent, diff string) {
	for line := range strings.Lines(diff) {
		style := terminal.Plain
		switch {
		case strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "+++ "):
			style = terminal.Strong
		case line[0] == '@':
			style = terminal.Busy
		case line[0] == '+':
			style = terminal.Good
		case line[0] == '-':
			style = terminal.Bad
		}
		out.Printf(indent+"%s\n", style.Of(strings.TrimRight(line, "\r\n")))
	}
}

// Proof says whether rendering has shown an edit to be right. The proof may be nil.
func Proof(out *terminal.Stream, proof *v1alpha1.EditProof) {
	switch {
	case proof == nil:
	case !proof.Proved:
		out.Printf("%s: %s\n", terminal.Caution.Of("The edit was not proved"), proof.Message)
	case proof.Message != "":
		out.Printf("%s by rendering, with this left out: %s\n", terminal.Good.Of("The edit is proved"), proof.Message)
	default:
		out.Printf("%s: Sluice rendered the environment before and after it.\n", terminal.Good.Of("The edit is proved"))
	}
}
