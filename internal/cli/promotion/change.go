package promotion

import (
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/cli/progress"
	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/manifest/source"
)

// printChange shows the commits of a change, which may be nil, and the objects that gates have read.
func printChange(out *terminal.Stream, indent string, change *v1alpha1.Change) {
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
			out.Printf(indent+"No new commits in %s, from %s to %s.\n", images, progress.Commit(s.From), progress.Commit(s.To))
		default:
			out.Printf(indent+"New commits in %s, from %s to %s:\n", images, progress.Commit(s.From), progress.Commit(s.To))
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
		out.Printf(indent+"%s %s %s\n", progress.Commit(c.SHA), c.Subject, terminal.Faint.Of("("+c.Author+")"))
	}
	printMore(out, indent, more)
}

func printMore(out *terminal.Stream, indent string, more int32) {
	if more > 0 {
		out.Printf(indent+"and %d more\n", more)
	}
}

// readChange reads a change that is written as an expression reads it.
func readChange(path string) (*v1alpha1.Change, error) {
	data, err := source.Read(path)
	if err != nil {
		return nil, err
	}
	var given struct {
		Objects        []v1alpha1.ObjectChange `json:"objects"`
		OnlyImages     bool                    `json:"onlyImages"`
		Findings       []v1alpha1.Finding      `json:"findings"`
		Commits        []v1alpha1.SourceCommit `json:"commits"`
		DroppedCommits []v1alpha1.SourceCommit `json:"droppedCommits"`
	}
	if err := yaml.UnmarshalStrict(data, &given); err != nil {
		return nil, fmt.Errorf("%s: a change has objects, onlyImages, findings, commits and droppedCommits: %w", path, err)
	}
	for i, o := range given.Objects {
		if o.Action != v1alpha1.ObjectCreate && o.Action != v1alpha1.ObjectUpdate && o.Action != v1alpha1.ObjectDelete {
			return nil, fmt.Errorf("%s: objects[%d].action is %q; it must be create, update or delete", path, i, o.Action)
		}
	}
	return &v1alpha1.Change{
		Rendered: &v1alpha1.RenderedChange{Objects: given.Objects, OnlyImages: given.OnlyImages},
		Review:   &v1alpha1.ReviewedChange{Findings: given.Findings},
		Commits:  &v1alpha1.CommitChange{Sources: []v1alpha1.SourceChange{{Commits: given.Commits, Dropped: given.DroppedCommits}}},
	}, nil
}
