package gate

import (
	"fmt"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

const changeName = "change"

// changeRoot never gives a part of a list for the whole: where a status had no room
// for all of it, reading it is an error.
var changeRoot = object(changeName, "What the release [changes](change.md) in the environment.",
	list("objects", "The rendered objects that differ.", changedObjects,
		text("kind", "The object's kind, such as `Deployment`.", nil),
		text("namespace", "Its namespace; empty if the rendering gives none.", nil),
		text("name", "Its name.", nil),
		text("action", "`create`, `update` or `delete`.", nil),
		scalar("fields", cel.ListType(cel.StringType), "The paths of the values that an update sets or removes, such as `spec.replicas`.", nil),
	).shownAs(func(o record) string { return fmt.Sprint(o["action"], " ", o["kind"], " ", o["name"]) }),
	scalar("onlyImages", cel.BoolType, "Whether nothing changes but images, and the fields that repeat their versions.", onlyImages),
	list("findings", "The review findings that are new in the change.", newFindings,
		text("check", "The [check](review-checks.md)'s ID.", nil),
		text("severity", "`P0`, `P1`, `P2` or `P3`.", nil),
		text("file", "The file, from the repository's root.", nil),
		scalar("line", cel.IntType, "The line in that file.", nil),
	).shownAs(func(f record) string { return fmt.Sprint(f["severity"], " ", f["check"]) }),
	commitList("commits", "The source commits that the release brings.", false),
	commitList("droppedCommits", "The source commits that are live, and whose patch the release lacks.", true),
)

// Parts are the parts of a [v1alpha1.Change].
type Parts struct{ Rendered, Review, Commits bool }

// Any reports whether there is a part.
func (p Parts) Any() bool { return p != Parts{} }

// With returns the parts that are in either.
func (p Parts) With(more Parts) Parts {
	return Parts{p.Rendered || more.Rendered, p.Review || more.Review, p.Commits || more.Commits}
}

// In reports whether a change, which may be nil, has all of the parts.
func (p Parts) In(c *v1alpha1.Change) bool {
	if c == nil {
		return !p.Any()
	}
	return (!p.Rendered || c.Rendered != nil) && (!p.Review || c.Review != nil) && (!p.Commits || c.Commits != nil)
}

// ReadsChange returns the parts of the change that a rule may read. One that does not compile reads none.
func ReadsChange(rule v1alpha1.GateRule) (parts Parts) {
	// Every pass asks this of every gate.
	if !strings.Contains(rule.Expression, changeName) {
		return parts
	}
	p, err := compiled(rule)
	if err != nil {
		return parts
	}
	for _, r := range p.reads {
		switch {
		case r.root.name != changeName:
		case r.keys[0] == types.String("findings"):
			parts.Review = true
		case r.keys[0] == types.String("commits"), r.keys[0] == types.String("droppedCommits"):
			parts.Commits = true
		default:
			parts.Rendered = true
		}
	}
	return parts
}

// checkChange admits a field of the change only by its name. Whatever takes the whole, or
// asks whether a field is there, could pass over one that is not known.
func (p *program) checkChange() error {
	for _, r := range p.reads {
		if r.root.name != changeName {
			continue
		}
		node := r.node
		for range max(len(r.keys)-1, 0) {
			node = node.Children()[0]
		}
		if len(r.keys) == 0 || !plainAccess(node) {
			return located(p.source.GetStartLocation(node.ID()), "read the change by a field, such as change.objects, and without has() or '?'")
		}
	}
	return nil
}

func notBuilt() any {
	return lacking(awaited, "the change has not been worked out yet").value()
}

func tooMany(count int, what string) any {
	return lacking(faulty, "the change has %d %s, which is more than a gate can read", count, what).value()
}

// rendered returns the comparison of the objects, or else what stands for each of its values.
func rendered(f *facts) (*v1alpha1.RenderedChange, any) {
	switch {
	case f.Change == nil || f.Change.Rendered == nil:
		return nil, notBuilt()
	case f.Change.Rendered.Unknown != "":
		return nil, lacking(faulty, "the rendered change is unknown: %s", f.Change.Rendered.Unknown).value()
	}
	return f.Change.Rendered, nil
}

func onlyImages(f *facts) any {
	change, lack := rendered(f)
	if change == nil {
		return lack
	}
	return change.OnlyImages
}

func changedObjects(f *facts) any {
	change, lack := rendered(f)
	if change == nil {
		return lack
	} else if change.More > 0 {
		return tooMany(len(change.Objects)+int(change.More), "objects")
	}
	items := make([]any, len(change.Objects))
	for i, o := range change.Objects {
		item := record{"kind": o.Kind, "namespace": o.Namespace, "name": o.Name, "action": string(o.Action), "fields": o.Fields}
		if o.More > 0 {
			item["fields"] = tooMany(len(o.Fields)+int(o.More), "fields in "+o.Object())
		}
		items[i] = item
	}
	return items
}

func newFindings(f *facts) any {
	if f.Change == nil || f.Change.Review == nil {
		return notBuilt()
	}
	review := f.Change.Review
	if review.Unknown != "" {
		return lacking(faulty, "the change was not reviewed: %s", review.Unknown).value()
	} else if review.More > 0 {
		return tooMany(len(review.Findings)+int(review.More), "new findings")
	}
	items := make([]any, len(review.Findings))
	for i, finding := range review.Findings {
		items[i] = record{"check": finding.Check, "severity": finding.Severity, "file": finding.File, "line": int64(finding.Line)}
	}
	return items
}

func commitList(name, doc string, dropped bool) field {
	return list(name, doc, func(f *facts) any { return sourceCommits(f, dropped) },
		text("sha", "The commit's ID.", nil),
		text("subject", "The first paragraph of its message, on one line.", nil),
		text("author", "Its author's name.", nil),
	).shownAs(func(c record) string {
		subject, _ := c["subject"].(string)
		return strings.TrimSpace(fmt.Sprintf("%.7s %s", c["sha"], subject))
	})
}

func sourceCommits(f *facts, dropped bool) any {
	if f.Change == nil || f.Change.Commits == nil {
		return notBuilt()
	}
	items, seen := []any{}, map[string]bool{}
	for _, source := range f.Change.Commits.Sources {
		commits, more, what := source.Commits, source.MoreCommits, "commits"
		if dropped {
			commits, more, what = source.Dropped, source.MoreDropped, "dropped commits"
		}
		switch {
		case source.Unknown != "":
			return lacking(faulty, "changes unknown: %s", source.Unknown).value()
		case source.First && !dropped:
			return lacking(faulty, "changes unknown: this is the first release of %s here, so no commit comes before it", strings.Join(source.Images, ", ")).value()
		case more > 0:
			return tooMany(len(commits)+int(more), what)
		}
		for _, c := range commits {
			item := record{"sha": c.SHA, "subject": c.Subject, "author": c.Author}
			if c.Cut {
				lack := lacking(faulty, "the subject or the author of commit %.7s is longer than a gate can read", c.SHA).value()
				item["subject"], item["author"] = lack, lack
			}
			if !seen[c.SHA] {
				items, seen[c.SHA] = append(items, item), true
			}
		}
	}
	return items
}
