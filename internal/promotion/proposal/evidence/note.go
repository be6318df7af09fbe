package evidence

import (
	"fmt"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/remote/giturl"
)

// These keep a body within what forges take, and what people read.
const (
	maxNoteCommits = 40
	maxNoteObjects = 20
	maxNoteFields  = 3
	maxNoteField   = 120
)

// warnOfLosses says first what merging would take away.
func (e Evidence) warnOfLosses(doc *document) {
	dropped := 0
	for _, source := range e.Change.Sources() {
		dropped += len(source.Dropped) + int(source.MoreDropped)
	}
	if dropped > 0 && !e.Rollback {
		doc.say("**This release lacks %s that %s has now.**", count(dropped, "commit"), Code(e.Environment))
	}
	if e.Change == nil || e.Change.Rendered == nil {
		return
	}
	var deleted []string
	for _, o := range e.Change.Rendered.Objects {
		if o.Action == v1alpha1.ObjectDelete {
			deleted = append(deleted, Code(o.Object()))
		}
	}
	if len(deleted) > maxNoteFields {
		deleted = append(deleted[:maxNoteFields], "and more")
	}
	if len(deleted) > 0 {
		doc.say("**This deletes** %s.", strings.Join(deleted, ", "))
	}
}

// describeCommits is the release note.
func (e Evidence) describeCommits(doc *document) {
	sources := e.Change.Sources()
	if len(sources) == 0 {
		return
	}
	doc.say("### What changes")
	for _, source := range sources {
		source = source.Shortened(max(maxNoteCommits/len(sources), 1))
		images := Code(strings.Join(source.Images, ", "))
		added := len(source.Commits) + int(source.MoreCommits)
		span := fmt.Sprintf("from %s to %s", commitLink(source.URL, source.From), commitLink(source.URL, source.To))
		switch {
		case source.Unknown != "" && images == "":
			doc.say("**Changes unknown:** %s", Code(source.Unknown))
		case source.Unknown != "":
			doc.say("**Changes unknown** in %s: %s", images, Code(source.Unknown))
		case source.First:
			doc.say("This is the first release of %s here.", images)
		case added == 0:
			doc.say("No new commits in %s, %s.", images, span)
		default:
			doc.say("%s in %s, %s:", count(added, "new commit"), images, span)
			listCommits(doc, source.URL, source.Commits, source.MoreCommits)
		}
		if dropped := len(source.Dropped) + int(source.MoreDropped); dropped > 0 {
			doc.say("**Live now, and taken out by this:**")
			listCommits(doc, source.URL, source.Dropped, source.MoreDropped)
		}
	}
}

func listCommits(doc *document, repository string, commits []v1alpha1.SourceCommit, more int32) {
	var lines []string
	for _, c := range commits {
		line := "- " + commitLink(repository, c.SHA) + " " + Code(c.Subject)
		if c.Author != "" {
			line += " by " + Code(c.Author)
		}
		lines = append(lines, line)
	}
	if more > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more", more))
	}
	doc.say("%s", strings.Join(lines, "\n"))
}

func commitLink(repository, commit string) string {
	if page := giturl.CommitPage(repository, commit); page != "" && len(page) < 2*maxNoteField {
		return "[" + convention.Short(commit) + "](" + page + ")"
	}
	return Code(convention.Short(commit))
}

// summariseObjects is a line for the body's list, where a gate has had the objects compared.
func (e Evidence) summariseObjects() string {
	if e.Change == nil || e.Change.Rendered == nil {
		return ""
	}
	rendered := e.Change.Rendered
	text := count(len(rendered.Objects)+int(rendered.More), "object")
	switch {
	case rendered.Unknown != "":
		text = "**unknown**: " + Code(rendered.Unknown)
	case len(rendered.Objects) == 0:
		text = "no object changes"
	case rendered.OnlyImages:
		text = "only images, in " + text
	default:
		text = "**more than images**, in " + text
	}
	return "- **Change:** " + text + "\n"
}

func (e Evidence) describeObjects(doc *document) {
	if e.Change == nil || e.Change.Rendered == nil {
		return
	}
	objects := e.Change.Rendered.Objects
	var rows [][]string
	for _, o := range objects[:min(len(objects), maxNoteObjects)] {
		var fields []string
		for _, field := range o.Fields[:min(len(o.Fields), maxNoteFields)] {
			fields = append(fields, Code(condition.Clip(field, maxNoteField)))
		}
		if more := len(o.Fields) - len(fields) + int(o.More); more > 0 {
			fields = append(fields, fmt.Sprintf("and %d more", more))
		}
		action := string(o.Action)
		if o.Action == v1alpha1.ObjectDelete {
			action = "**delete**"
		}
		rows = append(rows, []string{action, Code(o.Object()), strings.Join(fields, ", ")})
	}
	doc.table("Objects", []string{"Action", "Object", "Fields"}, rows)
	if more := len(objects) - len(rows) + int(e.Change.Rendered.More); more > 0 {
		doc.say("And %d more.", more)
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
